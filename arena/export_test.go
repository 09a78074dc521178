package arena

import (
	"fmt"

	"github.com/quarry/quarry/arena/internal/check"
)

const (
	CheckAll   = checkAll
	IdleCycles = idleCycles
	PageBudget = check.PageBudget
	ForkCharge = forkCharge
)

// Lanes returns the number of types that a has a lane for.
func (a *Arena) Lanes() (n int) {
	for l := a.raw.next; l != nil; l = l.next {
		n++
	}
	return n
}

// UsedInChunks returns Stats.Used without charges, stable strings and forks.
func (a *Arena) UsedInChunks() (n int64) {
	if a != nil {
		for l := &a.raw; l != nil; l = l.next {
			n += l.used()
		}
	}
	return n
}

// Displaced returns the number of types that the fast path cannot find.
func (a *Arena) Displaced() (n int) {
	for l := a.raw.next; l != nil; l = l.next {
		if _, displaced := a.table.find(l.typ); displaced {
			n++
		}
	}
	return n
}

// Sites returns the number of stacks that a checked arena has on record.
func (a *Arena) Sites() int { return a.checker.Sites() }

// Audit recomputes the running totals of a, which is no fork, and of its forks.
func (a *Arena) Audit() error {
	if a == nil {
		return nil
	}
	objects := map[uintptr]bool{}
	shares, err := a.audit(objects)
	if err != nil {
		return err
	}
	r := a.root
	if r != nil {
		shares += r.unshared.Load()
	}
	switch {
	case shares != a.opts.Limit:
		return fmt.Errorf("the shares come to %d of limit %d", shares, a.opts.Limit)
	case r == nil:
	case r.held.Load() != a.Stats().Held:
		return fmt.Errorf("the root counts %d bytes held of %d", r.held.Load(), a.Stats().Held)
	case r.chunks == nil && a.opts.Untraced && len(objects) > 0, r.chunks != nil && len(r.chunks) != len(objects):
		return fmt.Errorf("the root lists %d of %d chunks", len(r.chunks), len(objects))
	}
	for object := range objects {
		if r != nil && r.chunks != nil && !r.holds(object) {
			return fmt.Errorf("the root does not list the chunk at %#x", object)
		}
	}
	return nil
}

func (a *Arena) audit(objects map[uintptr]bool) (shares int64, err error) {
	promised, held, chunks := a.charged, int64(0), 0
	for l := &a.raw; l != nil; l = l.next {
		if l.off > l.end || l.end > l.room {
			return 0, fmt.Errorf("lane has off %d, end %d, room %d", l.off, l.end, l.room)
		}
		promised += l.used() + int64(l.end-l.off)
	}
	a.eachChunk(func(s cursor) {
		chunks++
		address, _ := s.object()
		objects[address] = true
		if a.checked() {
			held += int64(s.room)
		} else {
			held += int64(s.class.Size())
		}
	})
	switch {
	case promised != a.promised, held != a.held, chunks != a.chunks:
		return 0, fmt.Errorf("promised, held, chunks are %d, %d, %d; recomputed, %d, %d, %d",
			a.promised, a.held, a.chunks, promised, held, chunks)
	case a.Lanes() != int(a.table.count):
		return 0, fmt.Errorf("the table counts %d of %d lanes", a.table.count, a.Lanes())
	case a.opts.Limit > 0 && promised > a.share:
		return 0, fmt.Errorf("%d bytes promised over share %d", promised, a.share)
	}
	shares = a.share
	for i := 0; a.forks != nil && i < len(a.forks.all) && err == nil; i++ {
		var n int64
		n, err = a.forks.all[i].audit(objects)
		shares += n
	}
	return shares, err
}

// Watched reports whether a Pool watches a.
func (a *Arena) Watched() bool { return a.checker.Watches() }
