// Package flow follows manually managed values through one function at a
// time, and finds the paths on which they are misused. Package lint is its
// public face.
//
// It interprets a function's SSA form symbolically. A term (term.go) names a
// value or an address. A state (state.go) is what is known at one point of one
// path: the term of each SSA value, the pending deferred calls, and facts such
// as "this address holds that term" or "this term was released there".
//
// Three rules keep it quiet and finite:
//
//  1. Every report rests on facts that are present, never on one that is
//     missing, so forgetting is safe. Whatever might have changed is forgotten
//     (memory.go, writes.go).
//  2. Paths that meet are merged, keeping the facts they share, only if they
//     agree on what is allocated, released and deferred (walk.go). So the
//     condition under which a value was released outlives the join, and a later
//     branch on it is not taken both ways. This is the property simulation of
//     Das, Lerner and Seigle's ESP.
//  3. An instruction in a loop makes a new value each time. The previous one is
//     renamed, and the one before that forgotten.
//
// step.go, branch.go, calls.go and decode.go give each instruction its effect,
// and api.go says what Quarry's functions do. The findings are made in
// release.go, handoff.go and untraced.go.
package flow
