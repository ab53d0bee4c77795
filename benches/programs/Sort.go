// The same program as Sort.tart.
package main

import "fmt"

func sort(items []int, low, high int) {
	for low < high {
		pivot := items[(low+high)/2]
		i, j := low, high
		for i <= j {
			for items[i] < pivot {
				i++
			}
			for items[j] > pivot {
				j--
			}
			if i <= j {
				items[i], items[j] = items[j], items[i]
				i++
				j--
			}
		}
		sort(items, low, j)
		low = i
	}
}

func main() {
	items := make([]int, 5_000_000)
	seed := 1
	for i := range items {
		seed = seed * 48271 % 0x7fffffff
		items[i] = seed
	}
	sort(items, 0, len(items)-1)
	check := 0
	for _, item := range items {
		check = check*31 + item
	}
	fmt.Println(check)
}
