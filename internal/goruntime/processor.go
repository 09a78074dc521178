//go:build !quarrynopin

package goruntime

// Processor returns the number of the P that the goroutine is running on. It is
// only a hint for spreading goroutines over cache lines: they may move at once.
func Processor() int {
	p := Pin()
	Unpin()
	return p
}
