// Calls a method through an interface that nearly always holds one type. Only a profile can tell
// the compiler so. It imports nothing, since a profile makes Go compile every package again.
package main

type shape interface{ area(seed uint64) uint64 }

type square struct{ side uint64 }
type circle struct{ radius uint64 }

func (s *square) area(seed uint64) uint64 {
	for i := 0; i < 50; i++ {
		seed = seed*seed + s.side
	}
	return seed
}

func (c *circle) area(seed uint64) uint64 {
	return seed * c.radius
}

func measure(s shape, seed uint64) uint64 {
	return s.area(seed) // the hot call
}

//go:noinline
func total(shapes []shape) (sum uint64) {
	for i := 0; i < 8000000; i++ {
		sum = measure(shapes[i%len(shapes)], sum)
	}
	return sum
}

func main() {
	println(total([]shape{&square{1}, &square{2}, &square{3}, &circle{4}}))
}
