package model

import (
	"bytes"
	"math/rand/v2"
	"sync"
	"unsafe"
)

// A block is a live allocation. Its contents follow from its stamp.
type block struct {
	b      []byte
	usable int
	stamp  int
}

// period is the length at which a block's contents repeat. It is prime, so
// that a copy made to the wrong offset does not match by accident.
const period = 8191

// noise holds no zero byte, so all memory that the model has used is dirty.
var noise = sync.OnceValue(func() []byte {
	rng := rand.New(rand.NewPCG(1, 1))
	b := make([]byte, 2*period)
	for i := range b {
		b[i] = byte(1 + rng.UintN(255))
	}
	return b
})

func pattern(id int) []byte { return noise()[id%period:][:period] }

func stamp(b []byte, id int) {
	for p := pattern(id); len(b) > 0; {
		b = b[copy(b, p):]
	}
}

func stamped(b []byte, id int) bool {
	for p := pattern(id); len(b) > 0; {
		n := min(len(b), period)
		if !bytes.Equal(b[:n], p[:n]) {
			return false
		}
		b = b[n:]
	}
	return true
}

// address is only compared and printed, never turned back into a pointer.
func address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }
