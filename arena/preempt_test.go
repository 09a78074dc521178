package arena_test

import (
	"reflect"
	"testing"
	"unsafe"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/internal/bulk"
	"github.com/quarry/quarry/internal/dev/preempt"
)

func TestLongClearsAndCopiesLetOthersRun(t *testing.T) {
	needsReuse(t)
	const size, count = preempt.Size, preempt.Size / 8
	bytes, pointers, text := make([]byte, size), make([]*int, count), string(make([]byte, size))
	a := arena.NewArena()
	for name, c := range map[string]struct {
		fn string
		op func()
	}{
		"Reset":           {"clearPiece", func() { arena.MakeSlice[byte](a, size, size) }},
		"Reset, scanned":  {"ClearScanned", func() { arena.MakeSlice[*int](a, count, count) }},
		"Reset, huge":     {"clearColdPiece", func() { arena.MakeSlice[byte](a, 0, bulk.ColdSize) }},
		"Append":          {"copyPiece", func() { arena.Append(a, bytes[:0:0], bytes...) }},
		"Append, scanned": {"CopyValues", func() { arena.Append(a, pointers, nil) }},
		"SliceOf":         {"CopyValues", func() { arena.SliceOf(a, pointers...) }},
		"NewString":       {"copyPiece", func() { arena.NewString(a, text) }},
		"StableString":    {"copyPiece", func() { arena.StableString(a, text) }},
		"Buffer":          {"copyPiece", func() { _, _ = arena.NewBuffer(a).Write(bytes) }},
		"Realloc":         {"copyPiece", func() { a.Realloc(unsafe.Pointer(&bytes[0]), size, size+1, 1) }},
		"Clone":           {"CopyValues", func() { arena.Clone(pointers) }},
		"Detach":          {"copyPiece", func() { arena.Detach(a, arena.MakeSlice[byte](a, size, size)) }},
		"ReallocType, nil": {"CopyValues", func() {
			(*arena.Arena)(nil).ReallocType(arena.TypeOf(reflect.TypeFor[*int]()), unsafe.Pointer(&pointers[0]), count, count+1)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			preempt.Check(t, "bulk."+c.fn, func() {
				c.op()
				a.Reset()
			})
		})
	}
}
