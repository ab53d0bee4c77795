// The same program as Sieve.tart.
package main

import "fmt"

func countPrimes(limit int) int {
	composite := make([]bool, limit)
	count := 0
	for n := 2; n < len(composite); n++ {
		if composite[n] {
			continue
		}
		count++
		for multiple := n * n; multiple < len(composite); multiple += n {
			composite[multiple] = true
		}
	}
	return count
}

func main() {
	total := 0
	for round := 0; round < 100; round++ {
		total += countPrimes(2_000_000 + round)
	}
	fmt.Println(total)
}
