//go:build race || wasm || 386 || arm || mips || mipsle

package pageheap

// Segments are smaller where address space is scarce or comes from the Go heap.
const segmentShift = 22 // 4 MiB
