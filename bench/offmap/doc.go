// Package offmap compares offmap.Map, on an offheap.Heap, with the builtin map.
//
// Every benchmark has the same four cases: string-10k, string-5M, int-10k and
// int-5M. A string key has 24 bytes, an integer key has 8, and every value has 8.
// Under -short, the large cases have 50,000 keys.
//
// String keys are cut from a buffer, as if they had been parsed from input. So
// each map must make its own copy of a key, and must compare a key's bytes.
package offmap
