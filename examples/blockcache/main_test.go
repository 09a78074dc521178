package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestBothPassesGiveTheFilesChecksum(t *testing.T) {
	for size, counts := range map[int]string{
		0:                "hits 1, misses 1, evictions 0;",
		10 * blockSize:   "hits 11, misses 11, evictions 0;",
		10*blockSize + 1: "hits 11, misses 11, evictions 0;",
		200 * blockSize:  "hits 0, misses 201,", // more than the limit
	} {
		file := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(file) // never fails
		var out strings.Builder
		err := run(&out, bytes.NewReader(file), 1<<20)
		if err != nil || strings.Count(out.String(), fmt.Sprintf("%x", sha256.Sum256(file))) != 2 || !strings.Contains(out.String(), counts) {
			t.Errorf("%d bytes: got %v, want %q and the checksum in:\n%s", size, err, counts, &out)
		}
	}
}

type brokenFile struct{}

func (brokenFile) ReadAt([]byte, int64) (int, error) { return 0, io.ErrClosedPipe }

func TestAFailedReadIsReported(t *testing.T) {
	if err := run(io.Discard, brokenFile{}, 1<<20); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}
