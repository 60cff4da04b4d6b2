// Goroutines that time their own waits, as those of tasks.py do.
package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"runtime/pprof"
	"sync"
	"time"
)

var till sync.Mutex
var coins int

// connect returns a connection whose other side answers each byte after the delay.
func connect(name string, delay time.Duration) net.Conn {
	server, _ := net.Listen("tcp", "127.0.0.1:0")
	fmt.Print(name, " ", server.Addr().(*net.TCPAddr).Port, " ")
	go func() {
		connection, _ := server.Accept()
		for query := []byte{0}; ; {
			connection.Read(query)
			time.Sleep(delay)
			connection.Write(query)
		}
	}()
	connection, _ := net.Dial("tcp", server.Addr().String())
	return connection
}

//go:noinline
func order(supplier net.Conn) {
	supplier.Write([]byte{0})
	supplier.Read([]byte{0})
}

//go:noinline
func count_coins() {
	for end := time.Now().Add(50 * time.Millisecond); time.Now().Before(end); {
		for i := 0; i < 10000; i++ {
			coins = coins*31 + i
		}
	}
}

//go:noinline
func queue_at_till() {
	till.Lock()
	till.Unlock()
}

//go:noinline
func take_a_break() { time.Sleep(30 * time.Millisecond) }

func main() {
	length, _ := time.ParseDuration(os.Args[1] + "s")
	end := time.Now().Add(length)
	supplier, silent := connect("supplier", 70*time.Millisecond), connect("silent", time.Hour)
	fmt.Println()
	go silent.Read([]byte{0})

	var all sync.WaitGroup
	run := func(task, place string, before func() bool, wait func()) {
		all.Add(1)
		go pprof.Do(context.Background(), pprof.Labels("task", task), func(context.Context) {
			defer all.Done()
			var waited time.Duration
			for before() {
				start := time.Now()
				wait()
				waited += time.Since(start)
			}
			fmt.Println("wait", place, waited.Seconds())
		})
	}
	opened := make(chan bool, 1)
	run("buyer", "order", func() bool { return time.Now().Before(end) }, func() { order(supplier) })
	run("customer", "queue_at_till", func() bool { return <-opened }, queue_at_till)
	run("cashier", "take_a_break", func() bool {
		goesOn := time.Now().Before(end)
		till.Lock()
		opened <- goesOn
		count_coins()
		till.Unlock()
		return goesOn
	}, take_a_break)
	all.Wait()
}
