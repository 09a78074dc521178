//go:build !race

// Package race says whether the program is built with the race detector.
package race

const Enabled = false
