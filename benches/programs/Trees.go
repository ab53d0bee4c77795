// The same program as Trees.tart.
package main

import "fmt"

type node struct{ left, right *node }

func (n *node) count() int {
	if n.left == nil {
		return 1
	}
	return 1 + n.left.count() + n.right.count()
}

func build(depth int) *node {
	if depth == 0 {
		return &node{}
	}
	return &node{build(depth - 1), build(depth - 1)}
}

func main() {
	kept := build(18)
	total := 0
	for depth := 4; depth <= 18; depth += 2 {
		for round := 0; round < 1<<(21-depth); round++ {
			total += build(depth).count()
		}
	}
	fmt.Println(total, kept.count())
}
