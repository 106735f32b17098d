// In each turn, as in turns.h, grows stacks, works on the system stack, faults, and spins in C.
// It waits for its turns in C.
package main

/*
#include <stdio.h>
#include <time.h>
static __attribute__((noipa)) double next_turn(void)
{
	double seconds;
	return puts("") >= 0 && fflush(stdout) == 0 && scanf("%lf", &seconds) == 1 ? seconds : -1;
}
static __attribute__((noipa)) void spin_in_c(void)
{
	for (volatile int i = 0; i < 100000; i++)
		;
}
static double cpu_s(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}
*/
import "C"

import (
	"runtime"
	"runtime/debug"
)

var sink int
var text = make([]byte, 1<<16)

//go:noinline
func grow(n int) int {
	if n == 0 {
		return 0
	}
	return grow(n-1) + 1
}

//go:noinline
func request(done chan int) { done <- grow(300) }

//go:noinline
func dump() { sink += runtime.Stack(text, false) }

//go:noinline
func report() {
	recover()
	for i := 0; i < 100000; i++ {
		sink = sink*31 + i
	}
}

//go:noinline
func load(p *int) int { return *p }

//go:noinline
func fault() {
	defer report()
	sink += load(nil)
}

func main() {
	debug.SetGCPercent(-1) // A collection would let later goroutines start with larger stacks.
	runtime.GOMAXPROCS(1)
	done := make(chan int)
	works := []func(){
		func() { go request(done); <-done },
		dump,
		fault,
		func() { C.spin_in_c() },
	}
	for turn := C.next_turn(); turn >= 0; turn = C.next_turn() {
		for _, work := range works {
			for end := C.cpu_s() + turn; C.cpu_s() < end; {
				work()
			}
		}
	}
}
