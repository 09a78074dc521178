package misuse

import "github.com/quarry/quarry"

type link struct {
	n    int
	next quarry.Ref[link]
}

func refAfterFree(h quarry.Allocator) int {
	r, _ := quarry.NewRef[link](h)
	quarry.FreeRef(h, r)
	return r.Get().n // want `^r is used after the FreeRef on line \d+; move the FreeRef after the last use, or copy it out first$`
}

func nextOfAFreedLink(h quarry.Allocator, r quarry.Ref[link]) quarry.Ref[link] {
	p := r.Get()
	quarry.FreeRef(h, r)
	return p.next // want `p is used after the FreeRef`
}

func refFreedTwice(h quarry.Allocator, l *link) {
	quarry.FreeRef(h, l.next)
	quarry.FreeRef(h, l.next) // want `l.next is freed twice`
}

func refToPointers(h quarry.Allocator) {
	quarry.NewRef[record](h) // want `^record holds a Go pointer in rows\[0\].label, so quarry.NewRef always fails with ErrPointers; use arena.New, or`
}
