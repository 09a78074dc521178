// Package shape answers the questions that allocators ask about a type: its
// identity, and whether and where it holds pointers.
package shape

import (
	"reflect"

	"github.com/quarry/quarry/internal/goruntime"
)

// A Type is the runtime's descriptor of a type. Its address identifies the type.
type Type = goruntime.Type

// Of returns the descriptor of T.
func Of[T any]() *Type { return From(reflect.TypeFor[T]()) }

// From returns the descriptor of t.
func From(t reflect.Type) *Type { return goruntime.Descriptor(t) }

// HasPointers reports whether a T holds anything that the GC must trace.
func HasPointers[T any]() bool { return Of[T]().PtrBytes != 0 }
