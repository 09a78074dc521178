package offheap

import (
	"strings"
	"testing"

	"github.com/quarry/quarry/internal/dev/testkit"
	"github.com/quarry/quarry/offheap/internal/mem"
	"github.com/quarry/quarry/offheap/internal/pageheap"
)

// The page heap's tests damage its own records.
func TestVerifyFindsEachKindOfDamage(t *testing.T) {
	stockOf := func(h *Heap, r *pageheap.Run) *stock {
		key := keyAt(r.Start())
		return &h.shards[shardOf(key)].stocks[classOf(key)]
	}
	for want, damage := range map[string]func(*Heap, *pageheap.Run){
		"not the key":     func(_ *Heap, r *pageheap.Run) { r.Entries()[0].SetKey(1) },
		"has the entry":   func(_ *Heap, r *pageheap.Run) { r.Entries()[1].Reciprocal++ },
		"blocks are free": func(_ *Heap, r *pageheap.Run) { r.Free-- },
		"its state":       func(_ *Heap, r *pageheap.Run) { blockAt(&r.Entries()[0], r.Start(), 5).handOut() },
		"free bytes of":   func(h *Heap, r *pageheap.Run) { stockOf(h, r).free++ },
		"missing from":    func(h *Heap, r *pageheap.Run) { stockOf(h, r).spans = pageheap.List{} },
		"are off by":      func(h *Heap, _ *pageheap.Run) { h.shards[0].excess.blocks++ },
	} {
		h := open(t, 0)
		r := pageheap.RunAt(mem.AddrOf(alloc(t, h, 128)))
		testkit.Check(t, h.Verify())
		damage(h, r)
		if err := h.Verify(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		if h.Close() == nil {
			t.Error("Close missed the live block")
		}
	}
}
