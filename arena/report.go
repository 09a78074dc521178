package arena

import (
	"cmp"
	"fmt"
	"reflect"
	"runtime"

	"github.com/quarry/quarry/internal/callstack"
)

// An Escape is a group of values that were released and are still reachable.
//
// To bound its memory, a watched arena that holds more than about a thousand values
// lets later ones share heap objects with their neighbours. Such an object counts
// as one value, and has the Field and Stack of the first value in it. If it is
// pointer-free, it also has that value's Type.
type Escape struct {
	// Request is the server's request that the values belong to, such as
	// "POST /orders/{id}" or "/package.Service/Method". It is empty outside a server.
	Request string

	// Field is the field that a decoder made the values for, such as "Order.Items".
	// It is empty for other values. The fields within a kept value are left out.
	Field string

	// Type is T for a value from New[T] or Box, []T for the elements of a slice,
	// string for those of a string, and []byte for what Alloc returned.
	Type reflect.Type

	// Count is the number of allocations. It is a lower bound for pointer-free
	// values that were made while some thousands of others were live.
	Count int

	// Stack is where they were allocated, innermost call first, without Quarry's
	// own frames.
	Stack []runtime.Frame
}

// String describes e on several lines, of which the last says what to do.
func (e Escape) String() string {
	values := "values of type %v are"
	if e.Count == 1 {
		values = "value of type %v is"
	}
	lead, cure := "", "Keep a copy from arena.Detach instead, or call Free in place of Reset."
	switch {
	case e.Request != "":
		lead = e.Request + " keeps " + cmp.Or(e.Field, "a value") + ": "
		cure = "Do not select this request for reuse; or keep a copy from arena.Detach or proto.Clone; or call Free on its arena."
	case e.Field != "":
		lead = e.Field + " is kept: "
	}
	return fmt.Sprintf("arena: %s%d "+values+" still reachable after release; allocated at\n%s%s",
		lead, e.Count, e.Type, callstack.Format(e.Stack), cure)
}

// Escapes lists the values that Reset, Rewind, Free or [Pool.Put] released and
// that are still reachable, by type and allocation stack, the largest group
// first. Such a reference is found even if nothing has used it yet. The values of
// a's forks are included once a Reset or Put has released them.
//
// Escapes runs the GC up to three times. It returns nil if a is not checked.
// A variable counts as a reference while the compiler keeps it, and with
// optimisation off that can be until its function returns. So does a live
// value's pointer to a rewound one, even in a slice's spare capacity.
func (a *Arena) Escapes() (escapes []Escape) {
	if a == nil || !a.checkedByChoice() {
		return nil
	}
	defer a.enterChecked(true).leave()
	for _, e := range a.checker.Escapes() {
		escapes = append(escapes, Escape(e))
	}
	return escapes
}

// Verify returns an error that names the type, field and allocation site of
// each pointer in a that the GC could not see: one to a heap object that is
// neither in a nor reached from what [Arena.Keep] holds. It returns nil unless
// a is both checked and untraced. It covers a's forks, which must be idle.
//
// Verify reads every value in a, and if need be all that the kept values
// reach, so nothing may be changing those. It cannot see through a kept
// closure, channel or unsafe.Pointer, as in a [sync.Map]: Keep such an object
// itself if a value points at it too. Nor does it see what Rewind has released.
func (a *Arena) Verify() error {
	if a == nil || !a.checkedByChoice() {
		return nil
	}
	defer a.enterChecked(true).leave()
	return a.verify()
}
