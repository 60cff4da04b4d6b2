// Spends half a second in a function that the compiler inlines into one that has no frame.
package main

import "time"

func mix(sum, entry uint64) uint64 {
	return (sum*sum + entry) % 1000003
}

//go:noinline
func settle(sum uint64) uint64 {
	for entry := uint64(0); entry < 100000; entry++ {
		sum = mix(sum, entry)
	}
	return sum
}

func main() {
	sum := uint64(1)
	for end := time.Now().Add(500 * time.Millisecond); time.Now().Before(end); {
		sum = settle(sum)
	}
}
