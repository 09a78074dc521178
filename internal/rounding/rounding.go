// Package rounding lets a wrapper such as quarry.Budget learn what an allocator
// will charge for a block before asking for it. With that, Budget can pass a
// Realloc on to its parent, where it may happen in place, and still be sure that
// the result fits the limit.
//
// An allocator takes part by calling [Register].
//
// A registry is used in place of a method for two reasons. It adds nothing to
// the public API. And a user's type that embeds one of our allocators does not
// inherit the rule, which its own Alloc or UsableSize could contradict.
//
// Budget calls Rule.Alloc for every allocation and UsableSize for every Free, so
// for small blocks both should be a few loads, with no lock and no further call.
package rounding

import (
	"math"
	"reflect"
)

// A Rule predicts the UsableSize of an allocator's blocks. Its functions change
// nothing, and are safe for concurrent use if the allocator is.
//
// They are called with a size above 0 and an alignment that is 0 or a power of
// two. Either may be far too large to allocate. What they return then does not
// matter, even if it has overflowed, as long as they do not panic.
type Rule struct {
	// Alloc returns the least and the most that UsableSize can be for a block
	// from Alloc or AllocUninit. If the two are equal, Budget charges that much
	// and does not ask UsableSize, so they must be equal only when that is sure.
	Alloc func(size, align int) (least, most int)

	// Realloc returns the most that UsableSize can be after Realloc(b, size,
	// align), unless the block keeps the UsableSize that it has. b is a live
	// block. Keep the bound tight: when it does not fit a budget, Budget copies
	// the block. So leave out of UsableSize any slack that is kept for growth.
	Realloc func(b []byte, size, align int) (most int)
}

// Unknown is the most that a rule returns when it can promise nothing.
const Unknown = math.MaxInt

// rules is written only during initialisation.
var rules = map[reflect.Type]func(allocator any) Rule{}

// Register records how to get the rule of an allocator whose type is exactly A.
// Call it only from an init function.
func Register[A any](ruleOf func(A) Rule) {
	rules[reflect.TypeFor[A]()] = func(allocator any) Rule { return ruleOf(allocator.(A)) }
}

// Of returns the rule of an allocator. If its type is not registered, the rule
// promises only that a block is no smaller than was asked for.
func Of(allocator any) Rule {
	if ruleOf := rules[reflect.TypeOf(allocator)]; ruleOf != nil {
		return ruleOf(allocator)
	}
	return Rule{
		Alloc:   func(size, _ int) (least, most int) { return size, Unknown },
		Realloc: func([]byte, int, int) int { return Unknown },
	}
}
