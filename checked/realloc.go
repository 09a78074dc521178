package checked

import "github.com/quarry/quarry/internal/bulk"

// Moving a block on every Realloc would make growth in small steps quadratic. So
// a block above alwaysMoves bytes moves only until maxCopies times its size has
// been copied.
const (
	alwaysMoves = 16 << 10
	maxCopies   = 8
)

// Realloc implements [quarry.Allocator]. A checked block moves if there is room,
// so that a use of the old slice is caught, and reports then give this call's
// stack as its allocation. To keep the cost linear, a block above 16 KiB that is
// resized many times in small steps moves only now and then. In between, the parent
// resizes it.
func (a *Allocator) Realloc(b []byte, size, align int) ([]byte, error) {
	if cap(b) == 0 {
		return a.Alloc(size, align)
	}
	if err := a.parentClosed(); err != nil { // find would panic on a closed parent
		return nil, err
	}
	blk := a.find("Realloc", b)
	if blk == nil {
		return a.draining(func() ([]byte, error) { return a.parent.Realloc(b, size, align) })
	}
	if size > alwaysMoves && blk.copied/maxCopies >= int64(size) {
		if resized, ok := a.tryResize(b, size, align); ok {
			return resized, nil
		}
	}
	if size == 0 {
		empty, err := a.parent.Alloc(0, align)
		if err == nil {
			a.Free(b)
		}
		return empty, err
	}
	moved, err := a.allocChecked(size, align, true, blk.copied+int64(min(len(b), size)))
	if err != nil {
		return a.resizeWhenFull(b, size, align, err)
	}
	bulk.Copy(moved, b)
	a.Free(b)
	return moved, nil
}

// tryResize has the parent resize the checked block b, and reports whether it did.
func (a *Allocator) tryResize(b []byte, size, align int) ([]byte, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	old := a.lookup("Realloc", b)
	offset, total, err := layout(size, align)
	if err != nil || offset != old.offset {
		return nil, false
	}
	resized, err := a.resize(old, min(len(b), size), size, total, align)
	return resized, err == nil
}

// resize has the parent resize old to total bytes. The caller's part stays at the
// same offset, keeps its first keep bytes, and gets the given size. The caller of
// resize holds the lock.
func (a *Allocator) resize(old *block, keep, size, total, align int) ([]byte, error) {
	raw, err := a.parent.Realloc(old.raw[:old.offset+keep], total, align)
	if err != nil {
		return nil, err
	}
	a.table.remove(old)
	blk := newBlock(raw, old.offset, size, old.copied)
	a.table.add(blk)
	return blk.bytes(), nil
}

// resizeWhenFull is Realloc of a checked block after a second copy was refused
// with the given error. The parent may still be able to resize it in place.
func (a *Allocator) resizeWhenFull(b []byte, size, align int, refusal error) ([]byte, error) {
	offset, total, err := layout(size, align)
	if err != nil {
		return nil, refusal
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.mustDrain()
	old := a.lookup("Realloc", b)
	keep := min(len(b), size)

	if offset <= old.offset { // the old offset also suits the new alignment
		resized, err := a.resize(old, keep, size, total-offset+old.offset, align)
		if err == nil {
			return resized, nil
		}
		// Report the parent's error only if it was asked for no more than a new block
		// needs. The larger padding of the old block could cause a false ErrSize.
		if offset == old.offset {
			refusal = err
		}
	}
	if !a.sampling() {
		return nil, refusal
	}

	// Sampling must not cause a failure, so the block becomes an unchecked one,
	// with no header or footer.
	kept := old.raw[:old.offset+keep]
	raw, err := a.parent.Realloc(kept, max(size, len(kept)), align)
	if err != nil {
		return nil, err
	}
	a.table.remove(old)
	bulk.Copy(raw, raw[old.offset:len(kept)])
	bulk.Clear(raw[keep:len(kept)])
	return raw[:size:size], nil
}
