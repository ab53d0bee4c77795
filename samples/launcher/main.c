#include <stdio.h>

#include "config.h"
#include "sieve.h"

static bool is_prime[LIMIT];

int main(void) {
    printf("%d primes below %d\n", sieve(is_prime, LIMIT), LIMIT);
    return 0;
}
