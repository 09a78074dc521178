package rounding

import "testing"

type heap struct{ unit int }

func TestOnlyTheRegisteredTypeHasTheRule(t *testing.T) {
	Register(func(h *heap) Rule {
		return Rule{Alloc: func(int, int) (int, int) { return h.unit, h.unit }}
	})
	if least, most := Of(&heap{64}).Alloc(10, 0); least != 64 || most != 64 {
		t.Errorf("the registered type gives %d to %d, want 64", least, most)
	}
	embeds := Of(struct{ *heap }{&heap{64}})
	if least, most := embeds.Alloc(10, 0); least != 10 || most != Unknown || embeds.Realloc(nil, 10, 0) != Unknown {
		t.Errorf("a type that embeds it gives %d to %d, want no promise", least, most)
	}
}
