//go:build quarrynopin

package goruntime

import "math/rand/v2"

// Processor returns a random number, in a build that does not link to the
// runtime's procPin.
func Processor() int { return rand.Int() }
