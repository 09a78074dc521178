package goruntime

import (
	"bytes"
	"runtime"
	"strconv"
	"sync"
	"unsafe"
)

// Goroutine returns the running goroutine's number, as a traceback prints it. No
// other goroutine has had it, unless the count has wrapped on a 32-bit machine.
//
// The address of the runtime's g would not do, since a goroutine may get the g of
// one that has ended. So the number is read from the g, in a few nanoseconds. Where
// that is not possible it comes from a traceback, in some microseconds.
func Goroutine() uintptr {
	if offset, ok := numberOffset(); ok {
		return wordOfG(offset)
	}
	return numberInTraceback()
}

// numberOffset finds the number in the g, since it moves between releases of Go. It
// is the one word that equals the number in each of two new goroutines.
var numberOffset = sync.OnceValues(func() (offset uintptr, ok bool) {
	const word, words = unsafe.Sizeof(offset), 32 // a g is at least 50 words long
	var hits [words]int
	for range 2 {
		var probe sync.WaitGroup
		probe.Go(func() {
			number := numberInTraceback()
			for i := range uintptr(words) {
				if wordOfG(i*word) == number {
					hits[i]++
				}
			}
		})
		probe.Wait()
	}
	found := 0
	for i, n := range hits {
		if n == 2 {
			offset, found = uintptr(i)*word, found+1
		}
	}
	return offset, found == 1
})

// numberInTraceback reads the first line, which is like "goroutine 18 [running]:".
func numberInTraceback() uintptr {
	var line [32]byte
	text := bytes.TrimPrefix(line[:runtime.Stack(line[:], false)], []byte("goroutine "))
	digits, _, _ := bytes.Cut(text, []byte(" "))
	number, err := strconv.ParseUint(string(digits), 10, 64)
	if err != nil {
		panic("quarry: this release of Go does not number its goroutines as expected: " + err.Error())
	}
	return uintptr(number)
}
