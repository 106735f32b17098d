// Does each thing once that makes Go's runtime switch stacks or inject a call, between two
// breakpoints.
package main

/*
void called_back(void);
static __attribute__((noipa)) int in_c(void)
{
	called_back();
	return 1;
}
*/
import "C"

import (
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"
	"unsafe"
)

var sink int
var turns int32

//go:noinline
func grow(n int) int {
	var room [128]int
	if n == 0 {
		return 0
	}
	return grow(n-1) + int(uintptr(unsafe.Pointer(&room)))
}

//go:noinline
func recovered() { recover() }

// Its first instruction is the one that faults.
//
//go:noinline
func load(p *int) int { return *p }

//go:noinline
func fault() {
	defer recovered()
	sink += load(nil)
}

//go:noinline
func call(f func()) {
	defer recovered()
	f()
	sink++
}

//go:noinline
func callNil() { call(nil) }

//go:noinline
func callAddressZero() {
	code := new(uintptr)
	call(*(*func())(unsafe.Pointer(&code)))
}

//go:noinline
func tellTime() { sink += time.Now().Nanosecond() }

// Moves the goroutine's stack while C is waiting, and lets another goroutine have the old one.
//
//export called_back
func called_back() {
	sink += grow(2)
	done := make(chan int)
	go func() { done <- grow(0) }()
	<-done
}

//go:noinline
func callC(done chan int) { done <- int(C.in_c()) }

// Returns only after the other goroutine has run, so one of the two must be preempted.
//
//go:noinline
func takeTurn() {
	for atomic.AddInt32(&turns, 1); atomic.LoadInt32(&turns) < 2; {
		sink += grow(0)
	}
}

func main() {
	debug.SetGCPercent(-1)
	runtime.GOMAXPROCS(1)
	done := make(chan int)
	runtime.Breakpoint()
	go func() { done <- grow(2) }()
	<-done
	go takeTurn()
	takeTurn()
	fault()
	callNil()
	callAddressZero()
	tellTime()
	go callC(done)
	<-done
	runtime.Breakpoint()
}
