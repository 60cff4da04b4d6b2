// An HTTP server whose handlers contend for one mutex. SIGINT makes it write its block profile.
package main

import (
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"runtime/pprof"
	"sync"
	"time"
)

var calendar sync.Mutex

func book(reply http.ResponseWriter, _ *http.Request) {
	calendar.Lock()
	defer calendar.Unlock()
	time.Sleep(10 * time.Millisecond)
	fmt.Fprint(reply, "booked")
}

func main() {
	runtime.SetBlockProfileRate(1)
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt)
	os.WriteFile("server.pid", []byte(fmt.Sprint(os.Getpid())), 0o644)
	go http.ListenAndServe(os.Args[1], http.HandlerFunc(book))
	<-interrupted
	file, _ := os.Create("block.pprof")
	pprof.Lookup("block").WriteTo(file, 0)
}
