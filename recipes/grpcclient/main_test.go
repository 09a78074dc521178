package main

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

func TestEachPageArrivesAndTheFirstReplyStays(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out, 3, 0, 2); err != nil || out.String() != "aaa\n\ncc\nthe first reply is intact\n" {
		t.Errorf("got %q, %v", &out, err)
	}
}

func TestTheLimitBoundsEachPage(t *testing.T) {
	if err := run(t.Context(), io.Discard, 600_000, 600_000, 600_000); err != nil {
		t.Error(err)
	}
	if err := run(t.Context(), io.Discard, 2<<20); !strings.Contains(fmt.Sprint(err), "limit") {
		t.Errorf("got %v", err)
	}
}
