package correct

import "github.com/quarry/quarry"

type link struct {
	n    int
	next quarry.Ref[link]
}

func refsAreNotPointers(h quarry.Allocator) {
	quarry.New[link](h)
	quarry.NewRef[link](h)
	quarry.MakeSlice[quarry.Ref[link]](h, 1, 1)
}

func freesAList(h quarry.Allocator, list quarry.Ref[link]) {
	for list.Get() != nil {
		first := list
		list = first.Get().next
		quarry.FreeRef(h, first)
	}
}

func unlinksTheNext(h quarry.Allocator, l *link) int {
	removed := l.next
	l.next = removed.Get().next
	quarry.FreeRef(h, removed)
	return l.next.Get().n
}

func freesAndClears(h quarry.Allocator, l *link) {
	quarry.FreeRef(h, l.next)
	l.next = quarry.Ref[link]{}
	quarry.FreeRef(h, l.next)
}
