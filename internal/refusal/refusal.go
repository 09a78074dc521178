// Package refusal has the two errors with which an allocator refuses a request.
// Package quarry exports them. They are here so that package model, which judges
// refusals, need not import the package above it.
package refusal

import "errors"

// These are quarry.ErrLimit and quarry.ErrSize.
var (
	ErrLimit = errors.New("quarry: memory limit reached")
	ErrSize  = errors.New("quarry: impossible size or alignment")
)
