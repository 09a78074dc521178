package model

import (
	"encoding/binary"
	"math/rand/v2"
)

// opSize is the length of an encoded operation: kind, slot, alignment, and two
// bytes of size.
const opSize = 5

type kind uint8

const (
	opAlloc kind = iota
	opAllocUninit
	opFree
	opRealloc
	opNudge // Realloc by a few bytes, which is where resizing in place goes wrong
	opImpossible
	opAudit
)

var kinds = [16]kind{
	opAlloc, opAlloc, opAlloc, opAlloc, opAllocUninit, opAllocUninit,
	opFree, opFree, opFree, opFree, opFree,
	opRealloc, opRealloc, opNudge, opImpossible, opAudit,
}

var aligns = [16]int{0, 0, 0, 0, 0, 0, 0, 1, 2, 4, 8, 8, 16, 32, 64, 128}

// An op is one decoded operation. Every byte string decodes to valid ones.
type op struct {
	kind        kind
	variant     int // 0 to 15: how to reslice the block, or which impossible request
	slot        uint8
	size, align int
}

func decode(b []byte) op {
	o := op{kind: kinds[b[0]&15], variant: int(b[0] >> 4), slot: b[1], align: aligns[b[2]&15]}
	if b[2] >= 247 {
		o.align = 256 << (b[2] - 247) // up to 64 KiB, beyond most pages
	}
	v := int(binary.LittleEndian.Uint16(b[3:]))
	switch scale, n := v>>10, v&1023; {
	case scale < 24:
		o.size = n % 65
	case scale < 48:
		o.size = n
	case scale < 56:
		o.size = n*8 + scale&7
	case scale < 62:
		o.size = 1<<(n>>2%17) + n&3 - 2 // around a power of two
	case scale < 63 || n < 992:
		o.size = n * 67
	default:
		o.size = (n - 991) * 40_001 // up to 1.2 MiB
	}
	o.size = max(o.size, 0)
	return o
}

// Script returns n random operations for [Run], the same for the same seed.
func Script(seed uint64, n int) []byte {
	rng := rand.New(rand.NewPCG(seed, 0))
	ops := make([]byte, n*opSize)
	for i := range ops {
		ops[i] = byte(rng.Uint32())
	}
	return ops
}
