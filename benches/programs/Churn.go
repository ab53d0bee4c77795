// The same program as Churn.tart.
package main

import "fmt"

type account struct {
	balance int
	history []int
}

func main() {
	accounts := map[int]*account{}
	seed := 1
	for step := 0; step < 8_000_000; step++ {
		seed = seed * 48271 % 0x7fffffff
		key := seed % 1_000_000
		if step%10 == 0 {
			delete(accounts, key)
		} else {
			accounts[key] = &account{step, make([]int, 3)}
		}
	}
	total := 0
	for _, account := range accounts {
		total += account.balance + len(account.history)
	}
	fmt.Println(len(accounts), total)
}
