package arenapb

import (
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/quarry/quarry/arena"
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
	// destination whose arena was reset before you merge into it again. With a
	// checked arena, Unmarshal returns an error if you forget. Merge also reports
	// a required field that a lazy field lacks, which protobuf-go overlooks.
	Proto proto.UnmarshalOptions

	// ArenaStrings puts strings in the arena, which is faster. They then change
	// once it is reset, wherever they were kept: in a map's key, an error, a
	// logger, or a copy from [proto.Clone].
	ArenaStrings bool

	_ struct{}
}

var errUntraced = errors.New("arenapb: the arena is untraced, but messages point at the heap, which the GC would not see")

// Unmarshal is like the function [Unmarshal], with these options.
func (o Options) Unmarshal(a *arena.Arena, b []byte, m proto.Message) error {
	mode := a.Options()
	if mode.Untraced {
		return errUntraced
	}
	if mode.Checked {
		if err := checkLive(a, m, o.Proto.Merge); err != nil {
			return err
		}
	}
	_, err := decode.Unmarshal(a, b, m, &decode.Options{Proto: o.Proto, ArenaStrings: o.ArenaStrings, Checked: mode.Checked})
	return err
}
