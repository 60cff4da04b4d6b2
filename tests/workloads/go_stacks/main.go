// Works for ever in C, in the runtime on a system stack, and in an inlined call.
package main

// __attribute__((noinline)) static void crunch(long n) { for (volatile long i = 0; i < n; i++) {} }
import "C"

var kept []*[]byte

//go:noinline
func inC() { C.crunch(3000000) }

//go:noinline
func allocate() {
	kept = nil
	for i := 0; i < 200; i++ {
		block := make([]byte, 100000)
		kept = append(kept, &block)
	}
}

func mix(sum int) int { return sum * sum % 1000003 }

//go:noinline
func settle(sum int) int {
	for turns := 1000000; turns > 0; turns-- {
		sum = mix(sum) + turns
	}
	return sum
}

func main() {
	for {
		inC()
		allocate()
		settle(len(kept))
	}
}
