package check

import (
	"os"
	"unsafe"

	"github.com/quarry/quarry/arena/internal/guard"
)

// A pointer-free value can be made to fault only with a page of its own. Once
// they take PageBudget bytes, the values of one site share pages, in sets of
// up to maxPageSet bytes. They still fault, but escape as one.
//
// The budget is half of the pages that can be sealed at once. Otherwise a Reset,
// which seals the oldest values last, would open all the shared sets again.
const (
	PageBudget = 8 << 20
	maxPageSet = 256 << 10
)

// A pageSet is the heap object behind one pointer-free block, or several.
type pageSet struct {
	guard.Pages
	taken uintptr // bytes handed out
	live  int     // blocks in it
}

// takePages gives b its memory, and may add to its room.
func (c *Checker) takePages(b *Block) {
	b.Room = (b.Room + 7) &^ 7
	set, want := c.open[b.site], int(b.Room)
	sharing := set != nil && c.pageBytes > PageBudget
	if !sharing || b.Room > uintptr(len(set.Bytes))-set.taken {
		if sharing {
			want = max(want, min(2*len(set.Bytes), max(maxPageSet, os.Getpagesize())))
		}
		set = &pageSet{Pages: guard.NewPages(want)}
		if c.open == nil {
			c.open = make(map[*site]*pageSet)
		}
		c.open[b.site] = set
		if c.pageBytes += len(set.Bytes); c.pageBytes <= PageBudget {
			b.Room = uintptr(len(set.Bytes))
		}
	}
	b.Start, b.pages = unsafe.Pointer(&set.Bytes[set.taken]), set
	set.taken += b.Room
	set.live++
}

// releasePages reports whether b was the last live block of its set.
func (c *Checker) releasePages(b *Block) bool {
	if b.pages.live--; b.pages.live > 0 {
		return false
	}
	c.pageBytes -= len(b.pages.Bytes)
	delete(c.open, b.site)
	return true
}
