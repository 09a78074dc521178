package blocks

// An Addr is the position of a byte: its block's ID times the size of a block,
// plus its offset. The Addr that follows the last byte of a chain is 0.
type Addr uint64

// maxRun bounds one copy, during which the goroutine cannot be preempted.
const maxRun = 256 << 10

// Start returns the address of the first byte of b.
func (p *Pool) Start(b ID) Addr { return Addr(b) << (p.shift & 63) }

// Block returns the block that holds a.
func (p *Pool) Block(a Addr) ID { return ID(a >> (p.shift & 63)) }

// Owner returns the owner that [Pool.Take] recorded for the block that holds a.
func (p *Pool) Owner(a Addr) uint32 { return p.links[p.Block(a)].owner }

// Join continues the chain that ends at last with the one that starts at first.
func (p *Pool) Join(last, first ID) { p.links[last].next = first }

// At returns the bytes from a to the end of its block.
func (p *Pool) At(a Addr) []byte {
	off := a & p.chunkMask
	return p.chunks[a>>(p.chunkShift&63)][off : off|p.mask+1]
}

// Skip returns the address n bytes after a.
func (p *Pool) Skip(a Addr, n int) Addr {
	b, off := p.Block(a), a&p.mask+Addr(n)
	for ; off > p.mask; off -= p.mask + 1 {
		b = p.links[b].next
	}
	return p.Start(b) + off
}

// Run returns as many of the n bytes at a as are adjacent in memory, up to
// about maxRun, and the address that follows them.
func (p *Pool) Run(a Addr, n int) ([]byte, Addr) {
	chunk, off := p.chunks[a>>(p.chunkShift&63)], int(a&p.chunkMask)
	rest := chunk[off:]
	size := int(p.mask + 1 - a&p.mask)
	for b := p.Block(a); size <= n; b++ {
		next := p.links[b].next
		if next != b+1 || size == n || size == len(rest) || size >= maxRun {
			return rest[:size], p.Start(next)
		}
		size += int(p.mask + 1)
	}
	return rest[:n], a + Addr(n)
}

// Read fills dst with the bytes at a.
func (p *Pool) Read(dst []byte, a Addr) {
	for len(dst) > 0 {
		var run []byte
		run, a = p.Run(a, len(dst))
		dst = dst[move(dst, run):]
	}
}

// Write copies src to a, and returns the address that follows.
func Write[S string | []byte](p *Pool, a Addr, src S) Addr {
	for len(src) > 0 {
		var run []byte
		run, a = p.Run(a, len(src))
		src = src[move(run, src):]
	}
	return a
}

// Copy copies n bytes from src to dst, which must not overlap.
func (p *Pool) Copy(dst, src Addr, n int) {
	for n > 0 {
		var run []byte
		run, src = p.Run(src, n)
		dst = Write(p, dst, run)
		n -= len(run)
	}
}

// Equal reports whether s is at a.
func (p *Pool) Equal(a Addr, s string) bool {
	for len(s) > 0 {
		var run []byte
		run, a = p.Run(a, len(s))
		if string(run) != s[:len(run)] {
			return false
		}
		s = s[len(run):]
	}
	return true
}

// move is copy behind a function's prologue, which is where a goroutine that
// spends its time copying notices that the GC wants it to stop.
//
//go:noinline
func move[S string | []byte](dst []byte, src S) int { return copy(dst, src) }
