// The same program as Counts.tart.
package main

import "fmt"

func main() {
	counts := map[int]int{}
	seed := 1
	for step := 0; step < 15_000_000; step++ {
		seed = seed * 48271 % 0x7fffffff
		counts[seed%100_000]++
	}
	check := 0
	for key, count := range counts {
		check += key * count
	}
	fmt.Println(len(counts), check)
}
