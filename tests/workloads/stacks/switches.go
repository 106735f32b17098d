// Keeps Go's runtime switching stacks, until it is killed.
package main

import (
	"runtime"
	"time"
)

var sink int
var kept []byte

//go:noinline
func leaf(n int) int {
	for i := 0; i < 100000; i++ {
		n = n*31 + i
	}
	return n
}

func inner(n int) int { return leaf(n) + 1 }
func outer(n int) int { return inner(n) + 2 }

//go:noinline
func compute() {
	sink += outer(sink)
}

//go:noinline
func grow(n int) int {
	var room [64]int
	room[n%64] = n
	if n == 0 {
		return 0
	}
	return grow(n-1) + room[sink&63]
}

//go:noinline
func tellTime() {
	for i := 0; i < 50; i++ {
		sink += time.Now().Nanosecond()
	}
}

//go:noinline
func allocate() {
	kept = make([]byte, 40000)
}

var extra = func() {}

func main() {
	done := make(chan int)
	for {
		compute()
		tellTime()
		allocate()
		extra()
		go func() { done <- grow(20) }()
		<-done
		runtime.Gosched()
	}
}
