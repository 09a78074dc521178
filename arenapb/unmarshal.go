package arenapb

import (
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arena/decodekit"
	"github.com/quarry/quarry/arenapb/internal/decode"
)

// Unmarshal decodes b into m as [proto.Unmarshal] does, with the values in a,
// or on the heap if a is nil. Neither m nor the error refers to b.
//
// It fails on the inputs that proto.Unmarshal fails on, with an error that
// matches [proto.Error]. At the arena's Limit the error matches
// [github.com/quarry/quarry.ErrLimit] instead. After either, m is a
// usable message with an unspecified part of the input. An untraced arena is refused.
func Unmarshal(a *arena.Arena, b []byte, m proto.Message) error {
	return Options{}.Unmarshal(a, b, m)
}

// Options configure decoding. The zero value gives the defaults.
type Options struct {
	// Proto are the options of protobuf-go. Lazy fields are always decoded at once.
	//
	// Merge writes through the pointers that the destination holds. So zero a
	// destination whose arena was reset before you merge into it again. If you forget,
	// Unmarshal returns an error, unless the arena has handed that memory out again.
	// Merge also reports a required field that a lazy field lacks, which protobuf-go overlooks.
	Proto proto.UnmarshalOptions

	// ArenaStrings puts strings in the arena, which is faster. They then change
	// once it is reset, wherever they were kept: in an error, a logger, or a copy
	// from [proto.Clone]. The keys of maps, and extensions, stay stable.
	ArenaStrings bool

	// OnHeap decodes as with a nil arena, so that the message never dies, and only
	// counts its memory toward the arena's Limit. It overrides ArenaStrings.
	OnHeap bool

	_ struct{}
}

var errUntraced = errors.New("arenapb: the arena is untraced, but messages point at the heap, which the GC would not see")

// Unmarshal is like the function [Unmarshal], with these options.
func (o Options) Unmarshal(a *arena.Arena, b []byte, m proto.Message) error {
	mode := a.Options()
	if mode.Untraced {
		return errUntraced
	}
	call := decode.Options{Proto: o.Proto, Account: a, Limited: mode.Limit > 0}
	if !o.OnHeap {
		call.Arena, call.ArenaStrings, call.Tracked = a, o.ArenaStrings, decodekit.Tracks(a)
	}
	_, err := decode.Unmarshal(b, m, &call)
	return err
}

// Fallbacks returns each type within m's that [proto.Unmarshal] will decode, with
// the reason. Those are no faster than before, and a limit counts only their size
// on the wire. It looks at m's type alone, and at the extensions that are linked in.
// The result is sorted, is meant for people, and is empty for most types.
func Fallbacks(m proto.Message) []string {
	if m == nil {
		return nil
	}
	return decode.Fallbacks(m)
}
