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

func main() {
	io.ReadAll(os.Stdin)
	done := make(chan int)
	for i := 0; i < 10; i++ {
		go func() { done <- descend(1000) }()
		<-done
	}
}
