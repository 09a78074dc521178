// Package flow follows manually managed values through one function at a
// time, and finds the paths on which they are misused. Package lint is its
// public face.
//
// It interprets a function's SSA form symbolically, path by path. A term
// (term.go) names a value or an address. A state (state.go) is what is known at
// one point of one path: the term of each SSA value, the pending deferred calls,
// and facts such as "this address holds that term" or "this term was released
// there".
//
// Two rules keep it quiet and finite:
//
//  1. Every report rests on facts that are present, never on one that is
//     missing, so forgetting is safe. Whatever might have changed is forgotten
//     (memory.go, writes.go).
//  2. Paths are never merged, so the condition under which a value was released
//     is still known at a later branch. Instead, a path is dropped when it has
//     been round a loop a few times, or brings nothing new to a block that many
//     have reached (walk.go).
//
// step.go, branch.go, calls.go and decode.go give each instruction its effect,
// and api.go says what Quarry's functions do. The findings are made in
// release.go, goroutines.go, globals.go and untraced.go.
package flow
