// Does each kind of work that is named on the command line, below callers that the runtime lists.
package main

import (
	"os"
	"runtime"
	"syscall"
	"time"
)

type node struct {
	next *node
	data [6]int
}

var (
	sink  int
	kept  [1 << 15]*node
	works = map[string]func(){"compute": compute, "allocate": allocate, "clock": clock,
		"syscalls": syscalls, "signals": signals, "yield": yield, "grow": grow, "fault": fault}
)

func mix(value int) int { return value*31 ^ value>>3 }

//go:noinline
func compute() {
	for i := 0; i < 100000; i++ {
		sink += mix(i)
	}
}

// Large objects and the collector both run on the system stack.
//
//go:noinline
func allocate() {
	for i := 0; i < 2000; i++ {
		sink++
		kept[sink&(len(kept)-1)] = &node{next: &node{}}
		if i%100 == 0 {
			sink += len(make([]*node, 5000+i))
		}
	}
}

//go:noinline
func clock() {
	for i := 0; i < 2000; i++ {
		sink += time.Now().Nanosecond()
	}
}

//go:noinline
func syscalls() {
	for i := 0; i < 500; i++ {
		sink += syscall.Getppid()
	}
}

//go:noinline
func signals() {
	for i := 0; i < 100; i++ {
		syscall.Tgkill(syscall.Getpid(), syscall.Gettid(), syscall.SIGWINCH)
	}
}

//go:noinline
func yield() {
	for i := 0; i < 500; i++ {
		runtime.Gosched()
	}
}

//go:noinline
func descend(depth int) int {
	var room [64]int
	if depth > 0 {
		room[depth] = descend(depth - 1)
	}
	return room[sink&63]
}

//go:noinline
func grow() {
	done := make(chan int)
	go func() { done <- descend(40) }()
	sink += <-done
}

// The deferred function runs below runtime.sigpanic, which nothing called.
//
//go:noinline
func fault() {
	defer func() {
		recover()
		compute()
	}()
	var missing *node
	kept[0] = missing.next
}

//go:noinline
func printCallers() {
	addresses := make([]uintptr, 32)
	frames := runtime.CallersFrames(addresses[:runtime.Callers(2, addresses)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		println("caller", frame.Function, frame.File, frame.Line)
	}
}

//go:noinline
func perform(work func()) { work() }

func inlined(work func()) { perform(work) }

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

//go:noinline
func repeat(work func(), duration time.Duration) {
	next := printCallers
	for end := cpuTime() + duration; cpuTime() < end; next = work {
		inlined(next)
	}
}

// The arguments are the CPU time for each kind of work, and then their names.
func main() {
	duration, _ := time.ParseDuration(os.Args[1])
	for _, name := range os.Args[2:] {
		repeat(works[name], duration)
	}
}
