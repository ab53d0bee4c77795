// The same program as Words.tart.
package main

import (
	"fmt"
	"strconv"
)

func main() {
	window := make([]string, 50_000)
	total := 0
	for step := 0; step < 10_000_000; step++ {
		word := "item-" + strconv.Itoa(step)
		line := word + ":" + word
		window[step%len(window)] = line
		total += len(line) + int(line[len(line)-1])
	}
	fmt.Println(total, window[7])
}
