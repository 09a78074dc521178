// Package offmap is a hash table that lies in a [quarry.Allocator], where the
// garbage collector does not see it. It suits an index of millions of keys, which
// as a builtin map would make every GC cycle long.
//
// A [Map] copies keys and values in and out, and never hands out a reference to
// its memory. Its keys and its values are each strings, or hold no pointers. A value
// may hold a [quarry.Ref].
//
// # Layout
//
// The index finds an entry by its hash. It is made of tables of about 64 KiB. A
// table that fills up splits in two, and two sparse ones merge, so no call copies
// the whole map.
//
// A key and a value of fixed size lie in the index. If either is a string, the two
// make a record. Records are packed end to end in chunks of up to 64 KiB, and the
// index holds each one's place. When half of a chunk has been deleted or replaced,
// its other records move and the chunk is freed. All reads the records in the order in
// which they lie.
//
// Because tables and chunks are large blocks that are freed whole, the allocator
// can give their pages back to the system after keys are deleted.
package offmap
