// Package data locates the real inputs that tests and benchmarks read. They are
// other people's work and live outside the repository.
package data

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// env names the environment variable that overrides the folder of inputs.
const env = "QUARRY_DATA"

// Path returns the path of a file or folder of inputs, and skips the test or
// benchmark if it is absent.
func Path(tb testing.TB, elem ...string) string {
	tb.Helper()
	path, err := Find(elem...)
	if err != nil {
		tb.Skip(err)
	}
	return path
}

// Find returns the path of an existing file or folder under $QUARRY_DATA or,
// if that is not set, under ../shared/data beside the repository.
func Find(elem ...string) (string, error) {
	dir := os.Getenv(env)
	if dir == "" {
		repo, err := Repository()
		if err != nil {
			return "", err
		}
		dir = filepath.Join(repo, "..", "shared", "data")
	}
	path := filepath.Join(dir, filepath.Join(elem...))
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("no input data (set %s to its folder): %w", env, err)
	}
	return filepath.Abs(path)
}

// Repository returns the root of the checkout that holds the working directory.
func Repository() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "bench", "go.mod")); err == nil {
			return dir, nil
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", errors.New("the working directory is not inside a checkout of Quarry")
		}
		dir = parent
	}
}
