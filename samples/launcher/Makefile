# An ordinary Makefile for C. The one change is the launcher in front of the compiler.
TATIN ?= tatin
COMPILER ?= cc
CC = $(TATIN) cc --ast $(COMPILER)
CFLAGS = -g -O2

primes: main.o sieve.o
	$(CC) -o $@ $^

# As in many Makefiles, the rules forget that the objects depend on config.h.
main.o sieve.o: sieve.h

clean:
	rm -f primes *.o
