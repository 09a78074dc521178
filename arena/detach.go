package arena

import (
	"reflect"
	"unsafe"

	"github.com/quarry/quarry/arena/internal/bridge"
	"github.com/quarry/quarry/arena/internal/deepcopy"
	"github.com/quarry/quarry/internal/shape"
)

// Detach returns v with everything that it reaches in a copied to the heap, so
// that the result outlives a's Reset. Cycles and sharing are kept, also between
// a struct and pointers to its fields, and between overlapping slices. Copied
// slices have no spare capacity, and copied containers grow on the heap.
//
// Outside a, Detach goes through slices, maps and interfaces, and copies those
// that lead into a. It does the same with v itself if that is a pointer, and with
// pointers to what a decoder such as arenajson has filled from a: its destination,
// the values that this already pointed at, and a struct or array that has one of
// those as a part. A pointer into such a copy follows it. Detach shares other
// pointers, funcs and channels, and does not look behind them: copying them would
// break values such as [time.Time] and [io.EOF].
//
// An arena and its forks count as one: Detach copies out of all of them.
//
// It panics on an unsafe.Pointer into a, whose extent it cannot know. A *T is
// taken to point at one T, so a type that uses package unsafe to keep more
// behind it is copied wrongly; [log/slog.Value] is allowed for.
//
// Detach takes a few times as long as building the same values on the heap. v is
// not changed. With a nil arena it is returned as it is.
func Detach[T any](a *Arena, v T) T {
	if a == nil {
		return v
	}
	defer a.enter().leave()
	if err := deepcopy.Copy(&v, deepcopy.Source{Holds: a.indexedRoot().holds, Writes: a.writes, Copied: adopt}); err != nil {
		panic("arena: Detach: " + err.Error())
	}
	return v
}

func init() {
	bridge.Wrote = func(arena any, p unsafe.Pointer, size uintptr) { arena.(*Arena).ensureWrites().Add(p, size) }
}

func (a *Arena) ensureWrites() *deepcopy.Writes {
	if a.writes == nil {
		a.writes = new(deepcopy.Writes)
	}
	return a.writes
}

var homeType = reflect.TypeFor[home]()

// adopt moves a copied container's home to the heap. The package is checked
// because a user's struct that embeds a container has its methods too.
func adopt(r shape.Run) {
	if t := r.Elem.Reflect(); r.Len == 1 && r.Elem.Size > homeType.Size() && t.PkgPath() == homeType.PkgPath() {
		if c, ok := reflect.NewAt(t, r.Start).Interface().(container); ok {
			c.detached()
		}
	}
}
