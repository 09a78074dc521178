package arena

import (
	"errors"
	"fmt"

	"github.com/quarry/quarry/arena/internal/account"
	"github.com/quarry/quarry/arena/internal/check"
)

const (
	CheckAll   = check.All
	IdleCycles = idleCycles
	PageBudget = check.PageBudget
	ForkCharge = forkCharge
)

// Lanes returns the number of types that a has a lane for.
func (a *Arena) Lanes() (n int) {
	for l := a.lanes.raw.next; l != nil; l = l.next {
		n++
	}
	return n
}

// UsedInChunks returns Stats.Used without charges, stable strings and forks.
func (a *Arena) UsedInChunks() (n int64) {
	if a == nil {
		return 0
	}
	return a.lanes.used()
}

// Displaced returns the number of types that the fast path cannot find.
func (a *Arena) Displaced() (n int) {
	for l := a.lanes.raw.next; l != nil; l = l.next {
		if _, displaced := a.lanes.slot(l.typ); displaced {
			n++
		}
	}
	return n
}

// Sites returns the number of stacks that a checked arena has on record.
func (a *Arena) Sites() int { return a.checker.Sites() }

// Audit walks a, which is no fork, and its forks, and compares what it finds with
// their accounts and the root's list of chunks.
func (a *Arena) Audit() (err error) {
	if a == nil {
		return nil
	}
	var tallies []account.Tally
	objects := map[uintptr]bool{}
	walk := func(a *Arena) {
		t := account.Tally{Account: &a.account, Used: a.lanes.used()}
		for l := &a.lanes.raw; l != nil; l = l.next {
			if l.off > l.end || l.end > l.room {
				err = fmt.Errorf("lane has off %d, end %d, room %d", l.off, l.end, l.room)
			}
			t.Windows += int64(l.end - l.off)
		}
		a.lanes.eachChunk(func(s cursor) {
			address, _ := s.object()
			objects[address] = true
			if t.Chunks++; a.checked() {
				t.Held += int64(s.room)
			} else {
				t.Held += int64(s.class.Size())
			}
		})
		if a.Lanes() != int(a.lanes.count) {
			err = fmt.Errorf("the table counts %d of %d lanes", a.lanes.count, a.Lanes())
		}
		tallies = append(tallies, t)
	}
	walk(a)
	a.forks.each(true, walk)
	if r := a.root; r != nil && r.chunks != nil || a.opts.Untraced && len(objects) > 0 {
		if len(r.chunks) != len(objects) {
			return fmt.Errorf("the root lists %d of %d chunks", len(r.chunks), len(objects))
		}
		for object := range objects {
			if !r.holds(object) {
				return fmt.Errorf("the root does not list the chunk at %#x", object)
			}
		}
	}
	return errors.Join(err, account.Verify(tallies))
}

// Watched reports whether a Pool watches a.
func (a *Arena) Watched() bool { return a.checker.Watches() }
