// Writes a CPU, heap, block and mutex profile of itself into the folder that its argument names.
package main

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"sync"
	"time"
)

var (
	kept [][]byte
	sink int
)

func step(x int) int { return x*31 + 7 }

func spin(length time.Duration) {
	for start := time.Now(); time.Since(start) < length; {
		for i := 0; i < 100000; i++ {
			sink = step(sink)
		}
	}
}

//go:noinline
func keep(size int) { kept = append(kept, make([]byte, size)) }

func contend() {
	var lock sync.Mutex
	var all sync.WaitGroup
	for i := 0; i < 4; i++ {
		all.Add(1)
		go func() {
			defer all.Done()
			lock.Lock()
			time.Sleep(10 * time.Millisecond)
			lock.Unlock()
		}()
	}
	all.Wait()
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func create(kind string) *os.File {
	file, err := os.Create(filepath.Join(os.Args[1], kind+".pprof"))
	must(err)
	return file
}

func main() {
	runtime.SetBlockProfileRate(1)
	runtime.SetMutexProfileFraction(1)
	must(pprof.StartCPUProfile(create("cpu")))
	for _, route := range []string{"/cart", "/home"} {
		pprof.Do(context.Background(), pprof.Labels("route", route), func(context.Context) {
			spin(200 * time.Millisecond)
		})
	}
	pprof.StopCPUProfile()
	keep(8 << 20)
	keep(3 << 20)
	contend()
	runtime.GC()
	for _, kind := range []string{"heap", "block", "mutex"} {
		must(pprof.Lookup(kind).WriteTo(create(kind), 0))
	}
}
