package tlsf

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"os"
	"testing"

	"github.com/quarry/quarry/internal/dev/data"
	"github.com/quarry/quarry/internal/dev/testkit"
)

// A traceOp is a line of a malloc trace: THREAD KIND SLOT [SIZE [ALIGN]].
type traceOp struct {
	kind              byte
	slot, size, align int32
}

func readTrace(t testing.TB, name string) (ops []traceOp) {
	f, err := os.Open(data.Path(t, "traces", name+".trace.gz"))
	testkit.Check(t, err)
	defer func() { testkit.Check(t, f.Close()) }()
	z, err := gzip.NewReader(f)
	testkit.Check(t, err)
	lines := bufio.NewScanner(z)
	for lines.Scan() {
		_, line, _ := bytes.Cut(lines.Bytes(), []byte{' '})
		var fields [3]int32
		i := 0
		for _, c := range line[2:] {
			if c == ' ' {
				i++
			} else {
				fields[i] = fields[i]*10 + int32(c-'0')
			}
		}
		ops = append(ops, traceOp{line[0], fields[0], fields[1], fields[2]})
	}
	testkit.Check(t, lines.Err())
	return ops
}

// replay runs ops on h, and then frees what they left live.
func replay(h *Heap, ops []traceOp) (err error) {
	var slots [][]byte
	for _, o := range ops {
		for int(o.slot) >= len(slots) {
			slots = append(slots, nil)
		}
		switch b := &slots[o.slot]; o.kind {
		case 'a':
			*b, err = h.AllocUninit(int(o.size), int(o.align))
		case 'r':
			*b, err = h.Realloc(*b, int(o.size), 0)
		case 'f':
			h.Free(*b)
			*b = nil
		}
		if err != nil {
			return err
		}
	}
	err = h.Verify()
	for _, b := range slots {
		h.Free(b)
	}
	return err
}

func TestRealTracesFitIn115PercentOfTheirPeak(t *testing.T) {
	if testing.Short() {
		t.Skip("replays millions of operations")
	}
	for name, peak := range map[string]int64{"surfaceflinger": 2_063_697, "systemui": 10_441_709, "git": 13_151_381} {
		t.Run(name, func(t *testing.T) {
			h := fromOS(t, Options{Size: peak * 115 / 100})
			testkit.Check(t, replay(h, readTrace(t, name)))
			wantOneFreeBlock(t, h)
		})
	}
}
