// Package arenapb decodes protocol buffers into an arena. It fills the ordinary
// structs that protoc-gen-go generates, with the results of [proto.Unmarshal].
//
//	for _, b := range queue {
//		var req pb.Request
//		if err := arenapb.Unmarshal(a, b, &req); err != nil {
//			return err
//		}
//		handle(&req)
//		a.Reset() // req is dead from here on
//	}
//
// # Lifetimes
//
// The destination is the message given to Unmarshal. Its submessages, lists,
// bytes and optional values are in the arena, so it dies when the arena is
// reset. [proto.Clone] and [arena.Detach] make a copy that lives on.
//
// Strings are stable: they are ordinary Go strings on the heap, which never
// change. [Options.ArenaStrings] puts them in the arena instead. Maps and their
// keys are always on the heap, though their values need not be. So are extensions.
//
// With a nil arena, or [Options.OnHeap], all values are ordinary ones on the heap.
//
// A type whose layout this package does not know is handed to [proto.Unmarshal],
// with the same result: see [Fallbacks].
package arenapb
