// Adds work in C to work.go.
package main

/*
void c_compute(void), c_sort(void), c_call_back(void), c_nest(void), c_start_thread(void);
*/
import "C"

func init() {
	works["c"] = inC
	works["libc"] = inLibc
	works["callback"] = throughC
	works["nested"] = nested
	works["thread"] = fromThread
}

//go:noinline
func inC() { C.c_compute() }

//go:noinline
func inLibc() { C.c_sort() }

//go:noinline
func throughC() { C.c_call_back() }

//export calledBack
func calledBack() { compute() }

//go:noinline
func nested() { C.c_nest() }

//export calledBackForMore
func calledBackForMore() {
	for i := 0; i < 10; i++ {
		throughC()
	}
	inLibc()
	allocate()
}

//go:noinline
func fromThread() { C.c_start_thread() }
