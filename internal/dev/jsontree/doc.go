// Package jsontree parses JSON (RFC 8259) into a tree of ordinary Go structs,
// in an arena or, given a nil arena, on the heap.
//
// A parse copies its input into the arena once and then allocates one [Value]
// for each JSON value. Strings are substrings of that copy, unless they hold
// escapes. The tree therefore points only into its arena: the caller may reuse
// the input at once, and the arena may be untraced.
//
// Nothing is deferred. When a parse returns, all of the input has been
// validated, every string unescaped and every number converted. Values are
// those of [encoding/json], but for two differences: a leading byte order mark
// is skipped, and invalid UTF-8 is an error rather than replaced.
package jsontree
