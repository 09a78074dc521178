package checked

import "github.com/quarry/quarry/internal/rounding"

// A rule predicts an Allocator's UsableSize from the rule of its parent. It takes
// the extremes over every request that the Allocator might make of the parent.
type rule struct {
	a      *Allocator
	parent rounding.Rule
}

func init() {
	rounding.Register(func(a *Allocator) rounding.Rule {
		r := rule{a, rounding.Of(a.parent)}
		return rounding.Rule{Alloc: r.alloc, Realloc: r.realloc}
	})
}

func (r rule) alloc(size, align int) (least, most int) {
	_, total, err := layout(size, align)
	if err != nil {
		return size, rounding.Unknown
	}
	least, most = r.parent.Alloc(total, align)
	if r.a.sampling() {
		plainLeast, plainMost := r.parent.Alloc(size, align)
		return min(least, plainLeast), max(most, plainMost)
	}
	return least, most
}

func (r rule) realloc(b []byte, size, align int) (most int) {
	old := r.a.find("Realloc", b)
	if old == nil {
		return r.parent.Realloc(b, size, align)
	}
	_, total, err := layout(size, max(align, old.offset))
	if err != nil {
		return rounding.Unknown
	}
	_, most = r.alloc(size, align)
	most = max(most, r.parent.Realloc(old.raw, total, align))
	if r.a.sampling() {
		most = max(most, r.parent.Realloc(old.raw, max(size, old.offset+min(len(b), size)), align))
	}
	return most
}
