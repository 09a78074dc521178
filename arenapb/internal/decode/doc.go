// Package decode turns protobuf's wire format into generated structs in an arena.
//
// # Nouns
//
// A table describes one message type. It is compiled once, from the layout of
// its struct, and shared by all goroutines.
//
// A step is one thing to do for a field. A field's steps form a chain: all but
// the last find or make the place for its value, and the last stores it there.
//
//	int64 n = 1;                 opVarint64
//	optional string s = 2;       opPointer → opString
//	repeated Span spans = 3;     opAppend → opMessage
//	oneof v { bool b = 4; }      opOneof → opBool
//
// A class is a Go type that the decoder allocates. A slab is a run of zero
// values of one class, taken from the arena in one call and handed out with
// none. A list that ends where its slab's free values begin grows in place, so
// most lists need no counting. slabs.go says which values on the heap get no slab.
//
// A scratch is a struct that a map's entry or an extension is decoded into, as if
// it were a message.
//
// A fallback is a message or field that is given to proto.Unmarshal.
//
// # Why the use of unsafe is sound
//
//  1. A step is made only for a field whose Go type layout.go has checked,
//     and it writes that type's representation at the offset that package
//     reflect gave. The pointer that a step passes on is to the type that the
//     next step was compiled for.
//  2. All memory is allocated as its true type, and pointers are stored as
//     pointers, so the GC sees each of them.
//  3. A slab's cursor is an offset, and becomes a pointer only once the value is
//     known to fit. No pointer is ever one past an allocation.
//  4. The input is viewed as a string, which is only read and is never kept.
//     Every read of it is bounds-checked, by Go or just before [bytesAt].
//  5. A string's bytes are written before the string is made, and never again.
//  6. A message's map of extensions, and the list in one, are reached through
//     types that layout.go has checked to have the same representation.
//
// Errors unwind by a panic, which [Unmarshal] recovers. That keeps tests for
// them off the return path of every message.
package decode
