// Package lint finds misuse of Quarry's arenas and allocators in source code.
// The command quarryvet runs it; [Analyzer] plugs it into any other driver of
// golang.org/x/tools/go/analysis.
//
// It follows the control flow of one function at a time, with the closures
// that the function defers. Each diagnostic says what to do instead, and has
// one of these categories:
//
//   - stale: a value is used after Reset, Rewind, Put, Free, Close or a
//     successful Realloc.
//   - escape: a value is returned or stored in a global past a deferred
//     release, or handed to a goroutine that is not waited for.
//   - double: a block is freed twice, or an arena is put back twice.
//   - untraced: a heap pointer, or the result of the builtin append, is stored
//     in an arena known to be untraced.
//   - pointers: a type that holds pointers is given to quarry.New,
//     quarry.NewRef or quarry.MakeSlice.
//
// The comment //quarryvet:ignore, followed by a reason, silences the line that
// it ends, or the next line if it stands alone. In the doc comment of a
// function it silences the whole function.
//
// # What it cannot see
//
// When in doubt it is silent. It does not see an allocation or a release made
// in another function or in a closure that is not deferred, nor a value that
// comes back from a call, from a channel or from a loop over a collection. It
// knows that an arena is untraced only if Untraced is set to true in the same
// function or in the initializer of a global, and that a pointer is on the heap
// only if the same function made it. Checked arenas and package checked find
// the rest at run time.
package lint
