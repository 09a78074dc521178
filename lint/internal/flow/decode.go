package flow

import (
	"cmp"
	"go/types"
	"reflect"

	"golang.org/x/tools/go/ssa"
)

// decode interprets an Unmarshal or a Decode into a variable of this function: it stores a
// value of the arena in each pointer, slice and empty interface of the variable.
// The variable itself is not the arena's, so its numbers and stable strings may be
// read after a release, and it may be zeroed for reuse.
func (s *state) decode(c call) {
	s.opaque(c) // it calls the destination's own methods
	dst := c.args[len(c.args)-1]
	variable, ok := dst.value.(*ssa.Alloc)
	arena := cmp.Or(c.operand(isArena), s.get(drawsOn, c.args[0]))
	if !ok || arena == nil {
		return
	}
	values := 0 // each is a further result of the call, after its error
	var visit func(addr *term, t types.Type)
	visit = func(addr *term, t types.Type) {
		if methodOf(t, "UnmarshalJSON") != nil || methodOf(t, "UnmarshalText") != nil {
			return // the method decides where its memory is from
		}
		switch t := core(t).(type) {
		case *types.Struct:
			for i := range t.NumFields() {
				if f := t.Field(i); f.Exported() && reflect.StructTag(t.Tag(i)).Get("json") != "-" {
					visit(s.field(addr, f), f.Type())
				}
			}
			return
		case *types.Interface:
			if !t.Empty() {
				return
			}
		case *types.Pointer, *types.Slice:
		default:
			return
		}
		values++
		value := s.result(c.Value(), values)
		s.allocate(value, arena)
		s.store(addr, value, t)
	}
	visit(dst, deref(variable.Type()))
}
