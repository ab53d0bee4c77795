#include <stdbool.h>

/* Sets is_prime[n] for each n below size, and returns how many are prime. */
int sieve(bool *is_prime, int size);
