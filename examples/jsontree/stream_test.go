package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

// readAll returns the documents of input, which it reads in batches of about size bytes.
func readAll(input string, size int) (docs []string, err error) {
	for s := newStream(strings.NewReader(input), size); ; {
		b, err := s.next()
		if errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return docs, err
		}
		for _, doc := range b.docs {
			docs = append(docs, strings.TrimSpace(string(doc)))
		}
	}
}

func TestTheSizeOfABatchChangesNoResult(t *testing.T) {
	const input = bom + "{\"a\":\n[1,\n\"é\"]}\r\n\n[]\"s\"2 null [\n] \"é\" {\n}\r\n\n"
	want := []string{"{\"a\":\n[1,\n\"é\"]}", "[]", `"s"`, "2", "null", "[\n]", `"é"`, "{\n}"}
	for size := 1; size < len(input)+2; size++ {
		if got, err := readAll(input, size); err != nil || !slices.Equal(got, want) {
			t.Errorf("size %d: got %q, %v", size, got, err)
		}
		for tail, want := range map[string]string{"1 [\n2,]": "10:3: expected a value", "1 \"é\" [x": "9:8: expected a value", "[\n": "10:1: expected a value"} {
			if _, err := readAll(input+tail, size); !strings.HasPrefix(fmt.Sprint(err), want) {
				t.Errorf("size %d, %q: got %v, want %s", size, tail, err, want)
			}
		}
	}
}

func TestALongInputIsHeldInPiecesAndShowsProgress(t *testing.T) {
	var progress strings.Builder
	s := newStream(strings.NewReader(strings.Repeat("{\n\"a\": [1]}\n", 500)), 1000)
	c, err := compare(s, &progress, time.Hour) // which it would take to repeat a batch
	if err != nil || c.docs != 500 || c.values != 1500 || cap(s.rest) > 4000 {
		t.Errorf("got %+v and %v, holding %d bytes", c, err, cap(s.rest))
	}
	if got := strings.Count(progress.String(), "documents"); got < 5 {
		t.Errorf("the progress is %q", &progress)
	}
}

func TestAFailedReadIsReported(t *testing.T) {
	if _, err := newStream(iotest.ErrReader(io.ErrClosedPipe), 1).next(); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}
