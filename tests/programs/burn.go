// Spins in main.burn.
package main

var sink uint64

//go:noinline
func burn() {
	for i := uint64(0); i < 60000000; i++ {
		sink = sink*31 + i
	}
}

func main() {
	burn()
}
