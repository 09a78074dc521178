// Package blocks cuts memory from the system into blocks of one size, and reads
// and writes chains of blocks as if they were contiguous.
//
// Any free block serves any purpose, so there is no external fragmentation.
// Memory is mapped a chunk at a time as the pool grows, and unmapped all at once.
//
// A [Pool] has no lock. The caller serialises the methods in this file. Those in
// chain.go may run beside them and beside each other, on chains that the calling
// goroutine has to itself, but not beside [Pool.Attach] or [Pool.Reset].
package blocks

import (
	"errors"

	"github.com/quarry/quarry/internal/osmem"
)

// An ID numbers a block. Block 0 is never handed out, so 0 means none.
type ID uint32

// A Link is what a pool records about a block.
type Link struct {
	next  ID
	owner uint32
}

// A Pool hands out chains of blocks.
type Pool struct {
	chunks            [][]byte // the capacity of each is all that System.Map returned
	links             []Link   // by ID
	shift, chunkShift uint
	mask, chunkMask   Addr

	_ [64]byte // every read uses the fields above, so keep the ones that change apart

	system  System
	count   int
	mapped  int // blocks below this ID are mapped
	touched int // blocks up to this ID have been handed out at some time
	used    int
	free    ID // a chain of the touched blocks that are not in use
}

// Init prepares p for count blocks of 1<<shift bytes, block 0 included, in chunks of up to
// 1<<chunkShift bytes. It maps nothing. Call [Pool.Attach] next.
func (p *Pool) Init(system System, count int, shift, chunkShift uint) {
	*p = Pool{
		chunks: make([][]byte, (count-1)>>(chunkShift-shift)+1),
		shift:  shift, mask: 1<<shift - 1, chunkShift: chunkShift, chunkMask: 1<<chunkShift - 1,
		system: system, count: count,
	}
}

// Attach gives p a table with a Link for each block.
func (p *Pool) Attach(links []Link) { p.links = links }

// Reset unmaps all blocks, and lets go of the table of links.
func (p *Pool) Reset() (err error) {
	for _, m := range p.chunks {
		if m != nil {
			err = errors.Join(err, p.system.Unmap(m[:cap(m)]))
		}
	}
	clear(p.chunks)
	p.links, p.mapped, p.touched, p.used, p.free = nil, 0, 0, 0, 0
	return err
}

// Used returns the number of blocks that are handed out.
func (p *Pool) Used() int { return p.used }

// Free returns the number of blocks that [Pool.Take] can hand out.
func (p *Pool) Free() int { return max(p.mapped-1, 0) - p.used }

// Spare returns the number of free blocks that have been used before. Taking no
// more than those needs no more physical memory.
func (p *Pool) Spare() int { return p.touched - p.used }

// Resident returns the number of blocks that may be in physical memory.
func (p *Pool) Resident() int {
	if p.touched == 0 {
		return 0
	}
	unit := osmem.PageSize()
	if huge := p.hugePage(p.touched >> (p.chunkShift - p.shift)); huge != 0 {
		unit = huge
	}
	per := max(unit>>p.shift, 1)
	return min((p.touched/per+1)*per, p.mapped)
}

// Grow maps chunks until n blocks are free or all are mapped. It returns the
// error of a system that refuses.
func (p *Pool) Grow(n int) error {
	for p.Free() < n && p.mapped < p.count {
		i, count := p.mapped>>(p.chunkShift-p.shift), min(1<<(p.chunkShift-p.shift), p.count-p.mapped)
		m, err := p.system.Map(count<<p.shift, p.hugePage(i))
		if err != nil {
			return err
		}
		p.chunks[i] = m[: count<<p.shift : len(m)]
		p.mapped += count
	}
	return nil
}

// hugePage returns the size of the huge pages that back a chunk, or 0. They
// save a TLB miss on most reads. The first chunk does without, so that a pool
// that is hardly used stays small.
func (p *Pool) hugePage(chunk int) int {
	if huge := osmem.HugePageSize(); chunk > 0 && huge <= 1<<p.chunkShift {
		return huge
	}
	return 0
}

// Take returns a chain of n blocks, from 1 to [Pool.Free], and records their
// owner. Their contents are arbitrary.
func (p *Pool) Take(n int, owner uint32) (first, last ID) {
	p.used += n
	next := &first
	for range n {
		if last = p.free; last != 0 {
			p.free = p.links[last].next
		} else {
			p.touched++
			last = ID(p.touched)
		}
		*next = last
		p.links[last] = Link{owner: owner}
		next = &p.links[last].next
	}
	return first, last
}

// Put takes back the n blocks of a chain from first to last, in constant time.
// They are the next to be handed out, as they may still be in the CPU's caches.
func (p *Pool) Put(first, last ID, n int) {
	p.links[last].next, p.free = p.free, first
	p.used -= n
}

// PutBefore takes back the blocks of a chain from first up to, but not
// including, stop. It returns their number.
func (p *Pool) PutBefore(first, stop ID) (n int) {
	var last ID
	for b := first; b != stop; b = p.links[b].next {
		last = b
		n++
	}
	if n > 0 {
		p.Put(first, last, n)
	}
	return n
}
