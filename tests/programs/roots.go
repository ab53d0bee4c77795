// Pointers in locals, arguments, a stack object and globals: tests refer to these names.
package main

import "fmt"

type node struct {
	left  *node
	count int
	right *node
}

var (
	registry struct {
		size  int
		first *node
	}
	plain int
)

//go:noinline
func build(depth int) *node {
	if depth == 0 {
		return &node{}
	}
	left := build(depth - 1)
	right := build(depth - 1)
	return &node{left, depth, right}
}

//go:noinline
func fill(target *node) { target.left = build(1) }

//go:noinline
func label(tree *node, name string) int {
	var scratch node
	fill(&scratch)
	build(2)
	return tree.count + len(name) + int(name[0]) + scratch.left.count
}

//go:noinline
func pick(code int) string {
	switch code {
	case 0:
		return "a"
	case 1:
		plain++
	case 2:
		plain--
	case 3:
		return "d"
	case 4:
		plain *= 3
	case 5:
		return "f"
	case 6:
		plain = 7
	case 7:
		plain ^= 5
	}
	return "other"
}

func main() {
	registry.first = build(3)
	fmt.Println(label(registry.first, pick(plain)))
}
