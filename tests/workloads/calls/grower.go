// Recurses on new goroutines, whose stacks have to grow. That restarts the function that asked.
package main

import (
	"io"
	"os"
)

//go:noinline
func descend(depth int) int {
	if depth == 1 {
		return 1
	}
	return descend(depth-1) + 1
}

// A frame of over 4 KiB is checked for in two steps.
//
//go:noinline
func descendWide(depth int) int {
	var wide [1000]int
	wide[depth] = 1
	if depth > 1 {
		wide[0] = descendWide(depth - 1)
	}
	return wide[0] + wide[depth]
}

func main() {
	io.ReadAll(os.Stdin)
	done := make(chan int)
	for i := 0; i < 10; i++ {
		go func() { done <- descend(1000) + descendWide(100) }()
		<-done
	}
}
