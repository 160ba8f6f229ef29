// Spends its time in a function that only a profile makes the compiler inline.
package main

func rotate(x uint64) uint64 {
	return x<<7 | x>>57
}

func mix(x uint64) uint64 {
	for i := uint64(0); i < 20; i++ {
		x = rotate(x)*0x9e3779b97f4a7c15 + i
		x ^= rotate(x + 1)
		x += rotate(x ^ 2)
		x ^= rotate(x + 3)
		x += rotate(x ^ 4)
	}
	return x
}

func main() {
	x := uint64(1)
	for i := 0; i < 5000000; i++ {
		x = mix(x)
	}
	println(x)
}
