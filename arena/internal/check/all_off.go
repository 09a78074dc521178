//go:build !quarrycheck

package check

// All makes every arena a checked one.
const All = false
