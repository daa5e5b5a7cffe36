// Built beside burn.go, it puts C code into the program.
package main

// int from_c(void) { return 1; }
import "C"

func init() {
	sink = uint64(C.from_c())
}
