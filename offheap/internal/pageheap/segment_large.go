//go:build !(race || wasm || 386 || arm || mips || mipsle)

package pageheap

const segmentShift = 25 // 32 MiB
