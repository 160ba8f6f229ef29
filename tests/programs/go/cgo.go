// Adds work in C to work.go.
package main

/*
void c_compute(void), c_sort(void), c_call_back(void);
*/
import "C"

func init() {
	works["c"] = inC
	works["libc"] = inLibc
	works["callback"] = throughC
}

//go:noinline
func inC() { C.c_compute() }

//go:noinline
func inLibc() { C.c_sort() }

//go:noinline
func throughC() { C.c_call_back() }

//export calledBack
func calledBack() { compute() }
