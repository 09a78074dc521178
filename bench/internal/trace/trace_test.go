package trace

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/quarry/quarry/internal/dev/data"
)

const sample = "7 a 900 100 0\n7 a 5 0 64\n3 r 900 300\n3 f 5\n7 a 6 20 1\n7 f 6\n"

func gzipped(t *testing.T, s string) string {
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	_, err := w.Write([]byte(s))
	if err = errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return buf.String()
}

func TestEverySpellingGivesTheSameTrace(t *testing.T) {
	want := &Trace{
		Ops: []Op{
			{Kind: Alloc, Slot: 0, Size: 100},
			{Kind: Alloc, Slot: 1, AlignLen: 7},
			{Kind: Realloc, Slot: 0, Size: 300, Thread: 1},
			{Kind: Free, Slot: 1, Thread: 1},
			{Kind: Alloc, Slot: 1, Size: 20, AlignLen: 1},
			{Kind: Free, Slot: 1},
			{Kind: Free, Slot: 0, Thread: 1},
		},
		Recorded: 6, Slots: 2, Threads: 2, PeakLive: 320, PeakPadding: 64,
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"plain":            sample,
		"gzip":             gzipped(t, sample),
		"BOM":              "\ufeff" + sample,
		"BOM in gzip":      gzipped(t, "\ufeff"+sample),
		"UTF-16":           utf16,
		"CRLF":             strings.ReplaceAll(sample, "\n", "\r\n"),
		"tabs and padding": strings.ReplaceAll(sample, " ", " \t "),
		"no last newline":  strings.TrimSpace(sample),
		"comments":         "# recorded on Monday\n\n" + sample + "\n  \n",
	} {
		if got, err := Parse(strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, want)
		}
	}
}

func TestAlignmentSurvivesPacking(t *testing.T) {
	for _, align := range []int{0, 1, 2, 16, 4096, MaxAlign} {
		tr, err := Parse(strings.NewReader(fmt.Sprint("0 a 0 8 ", align)))
		if err != nil {
			t.Fatal(err)
		}
		if got := tr.Ops[0].Align(); got != align {
			t.Errorf("alignment %d came back as %d", align, got)
		}
	}
}

func TestPaddingCountsLargeAlignmentsUntilTheyAreFreed(t *testing.T) {
	tr, err := Parse(strings.NewReader("0 a 0 8 64\n0 f 0\n0 a 1 8 128\n0 r 1 9\n0 a 2 8 16\n0 a 3 8 256\n"))
	if err != nil || tr.PeakPadding != 128+256 {
		t.Errorf("got %+v, %v", tr, err)
	}
}

func TestBadLineIsReportedWithItsNumber(t *testing.T) {
	for line, want := range map[string]string{
		"0,f,1":                      "spaces between",
		"0 x 1":                      `unknown operation "x"`,
		"0 a 2 8":                    `want "THREAD a SLOT SIZE ALIGN", got 4 fields`,
		"0 f 1 8":                    `want "THREAD f SLOT", got 4 fields`,
		"main f 1":                   `thread "main"`,
		"0 f 0x1":                    `slot "0x1"`,
		"0 a 2 -8 0":                 `size "-8"`,
		"0 a 2 2147483648 0":         "from 0 to 2147483647",
		"0 r 1 99999999999999999999": "from 0 to 2147483647",
		"0 a 2 8 24":                 "alignment 24 is neither",
		"0 a 2 8 2147483648":         `alignment "2147483648"`,
		"0 a 1 8 0":                  "allocated on line 2",
		"0 f 2":                      "cannot free slot 2: it is empty",
		"0 r 2 8":                    "cannot reallocate slot 2: it is empty",
		strings.Repeat("0", 1<<17):   "too long",
	} {
		_, err := Parse(strings.NewReader("\n0 a 1 8 0\n" + line + "\n0 f 1\n"))
		if at, ok := errors.AsType[*LineError](err); !ok || at.Line != 3 || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q on line 3", line, err, want)
		}
	}
}

func TestBareCRLineEndsAreNamed(t *testing.T) {
	const ops = "0 a 1 8 0\r0 f 1\r"
	for name, text := range map[string]string{
		"short":           ops,
		"long":            strings.Repeat(ops, 10_000),
		"after a comment": "# a trace\r" + ops,
		"after LF lines":  "0 a 2 8 0\n" + ops + "\n",
	} {
		if _, err := Parse(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), "bare CR") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := Parse(strings.NewReader("0 a 1 8 0\r\n0 f 2\r\n")); err == nil || strings.Contains(err.Error(), "bare CR") {
		t.Errorf("a fault in a file with CRLF: got %v", err)
	}
}

func TestEmptyOrTruncatedFileIsRefused(t *testing.T) {
	packed := gzipped(t, sample)
	for n := range len(packed) {
		_, err := Parse(strings.NewReader(packed[:n]))
		if err == nil || n >= 2 && !strings.Contains(err.Error(), "unexpected EOF") {
			t.Errorf("the first %d bytes: got %v", n, err)
		}
	}
}

func TestRecordedTracesHaveTheirPublishedTotals(t *testing.T) {
	for name, want := range map[string][2]int64{"git": {483033, 13151381}, "systemui": {770279, 10441709}} {
		tr, err := Load(data.Path(t, "traces", name+".trace.gz"))
		if err != nil {
			t.Fatal(err)
		}
		if got := [2]int64{int64(tr.Recorded), tr.PeakLive}; got != want {
			t.Errorf("%s: operations and peak are %v, want %v", name, got, want)
		}
		checkSchedule(t, tr)
	}
}

// checkSchedule lets the last thread run as far ahead as its signals allow, and
// requires that every operation still finds its slot in the right state.
func checkSchedule(t *testing.T, tr *Trace) {
	s := tr.Schedule()
	live, given := make([]bool, s.Slots), make([]bool, s.Signals)
	ready := func(step Step) bool {
		for _, signal := range step.Wait {
			if !given[signal] {
				return false
			}
		}
		return true
	}
	for done := 0; done < len(tr.Ops); {
		before := done
		for i := len(s.Threads) - 1; i >= 0; i-- {
			for ; len(s.Threads[i]) > 0 && ready(s.Threads[i][0]); s.Threads[i] = s.Threads[i][1:] {
				step := s.Threads[i][0]
				for _, op := range step.Ops {
					if live[op.Slot] == (op.Kind == Alloc) {
						t.Fatalf("%+v finds its slot in the wrong state", op)
					}
					live[op.Slot] = op.Kind != Free
					done++
				}
				if step.Signal >= 0 {
					given[step.Signal] = true
				}
			}
		}
		if done == before {
			t.Fatalf("deadlock after %d of %d operations", done, len(tr.Ops))
		}
	}
}

func FuzzAcceptedTraceCanBeScheduled(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		if tr, err := Parse(strings.NewReader(text)); err == nil {
			checkSchedule(t, tr)
		}
	})
}
