#include "sieve.h"

static void strike_multiples(bool *is_prime, int size, int prime) {
    for (long multiple = (long)prime * prime; multiple < size; multiple += prime)
        is_prime[multiple] = false;
}

int sieve(bool *is_prime, int size) {
    for (int n = 0; n < size; n++)
        is_prime[n] = n >= 2;
    int count = 0;
    for (int n = 2; n < size; n++) {
        if (!is_prime[n])
            continue;
        strike_multiples(is_prime, size, n);
        count++;
    }
    return count;
}
