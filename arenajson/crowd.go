package arenajson

import (
	"strconv"
	"strings"

	"github.com/quarry/quarry/arenajson/internal/fields"
	"github.com/quarry/quarry/arenajson/internal/scan"
)

// A call of encoding/json costs several times what a small value costs inside one.
// So where delegated values crowd, the next elements of a slice or map are delegated
// together, as a run. That is not done under a Limit, which encoding/json would not
// keep, nor before v2, where only unusual text is delegated and errors have other paths.
const (
	crowdValues = 8 // so many delegated values within crowdBytes of text are a crowd
	crowdBytes  = 1 << 10
	runBytes    = 16 << 10 // the text after a crowd that is decoded in runs
)

// noteAsk notes that the value at i is delegated, and looks for a crowd.
func (d *decoder) noteAsk(i int) {
	if i < d.runsEnd {
		return
	}
	if d.asks++; d.asks%crowdValues == 0 && d.limit == 0 && fields.OnV2 {
		if i-max(d.crowdStart, d.runsEnd) < crowdBytes {
			d.runsEnd = min(i+runBytes, len(d.text))
		}
		d.crowdStart = i
	}
}

// runAt returns how many elements or members from i on, but at most room, make
// a run, and where the last one ends. If none does, runs end here.
func (d *decoder) runAt(i, room int, closer byte) (n, end int) {
	if i >= d.runsEnd {
		return 0, 0
	}
	s := d.text[:d.runsEnd]
	for next, more := i, true; more && n < room; n++ {
		if closer == '}' {
			next = scan.Colon(s, scan.SkipString(s, next))
		}
		valueEnd := scan.Skip(s, next, d.depth+1) // the envelope adds a level
		if next, more = scan.More(s, valueEnd, closer); next < 0 {
			break
		}
		end = valueEnd
	}
	if n == 0 {
		d.runsEnd = 0
	}
	return n, end
}

// decodeRun decodes at least one element of the slice type pl, and at most room,
// into the memory at p. It returns how many, and the index after the last.
func (d *decoder) decodeRun(pl *plan, p addr, room, i int) (n, next int) {
	n, end := d.runAt(i, room, ']')
	if n == 0 {
		return 1, pl.elem.decode(d, pl.elem, p, i)
	}
	run := sliceHeader{data: p, cap: n} // encoding/json decodes over a slice's spare room
	next = d.ask(pl.pointerTo(addrTo(&run)), i, end, "[", d.text[i:end], "]")
	if d.stopped {
		n = min(n, run.len)
	}
	return n, next
}

// elementOf takes a path within the run of elements at i. It returns where the
// element starts that the path names first, and the rest of the path.
func (d *decoder) elementOf(i int, path string) (start int, inner string) {
	path = strings.TrimPrefix(path, ".")
	inner = strings.TrimLeft(path, "0123456789")
	for index, _ := strconv.Atoi(strings.TrimSuffix(path, inner)); index > 0 && i >= 0; index-- {
		i, _ = scan.More(d.text, d.skip(i), ']')
	}
	return i, inner
}
