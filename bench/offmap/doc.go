// Package offmap compares offmap.Map, on an offheap.Heap, with the builtin map.
//
// The cases are string-10k, int-10k, string-5M and int-5M, by the type and number
// of the keys. A string key has 24 bytes, an integer key has 8, and every value
// has 8. A scan has string-2.8M in place of the large cases. Under -short, those have
// a hundredth of the keys.
//
// String keys are cut from a buffer, as if they had been parsed from input. So
// each map must make its own copy of a key, and must compare a key's bytes.
package offmap
