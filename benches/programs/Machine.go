// The same program as Machine.tart.
package main

import "fmt"

const (
	push int32 = iota
	load
	store
	add
	multiply
	xor
	less
	jumpIf
	halt
)

type instruction struct {
	op      int32
	operand int
}

func run(code []instruction) int {
	stack, variables := make([]int, 16), make([]int, 2)
	next, top := 0, 0
	for {
		instruction := code[next]
		next++
		switch instruction.op {
		case push:
			stack[top] = instruction.operand
			top++
		case load:
			stack[top] = variables[instruction.operand]
			top++
		case store:
			top--
			variables[instruction.operand] = stack[top]
		case add:
			top--
			stack[top-1] += stack[top]
		case multiply:
			top--
			stack[top-1] *= stack[top]
		case xor:
			top--
			stack[top-1] ^= stack[top]
		case less:
			top--
			holds := 0
			if stack[top-1] < stack[top] {
				holds = 1
			}
			stack[top-1] = holds
		case jumpIf:
			top--
			if stack[top] != 0 {
				next = instruction.operand
			}
		case halt:
			return variables[1]
		}
	}
}

func main() {
	fmt.Println(run([]instruction{
		{load, 1}, {push, 31}, {multiply, 0}, {load, 0}, {xor, 0}, {store, 1}, {load, 0}, {push, 1},
		{add, 0}, {store, 0}, {load, 0}, {push, 20_000_000}, {less, 0}, {jumpIf, 0}, {halt, 0},
	}))
}
