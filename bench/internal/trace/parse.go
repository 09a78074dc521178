package trace

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"os"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A LineError is a fault in one line of a trace.
type LineError struct {
	Line int // from 1
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *LineError) Unwrap() error { return e.Err }

// Load reads the trace in a file.
func Load(path string) (*Trace, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	t, err := Parse(f)
	if err = errors.Join(err, f.Close()); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

// Parse reads a trace, plain or gzipped, in UTF-8 or, given a byte order mark,
// UTF-16. A line that is malformed, or impossible after those before it, gives
// a [*LineError].
func Parse(r io.Reader) (*Trace, error) {
	text, err := decode(r)
	if err != nil {
		return nil, err
	}
	b := newBuilder()
	lines := bufio.NewScanner(text)
	var ends lineEnds
	lines.Split(ends.split)
	line := 1
	for ; lines.Scan(); line++ {
		if err := b.addLine(lines.Bytes(), line); err != nil {
			if lines.Err() != nil {
				break // the line was cut short by a read error, which is the cause
			}
			return nil, &LineError{line, ends.explain(err)}
		}
	}
	if err := lines.Err(); err != nil {
		return nil, &LineError{line, ends.explain(fmt.Errorf("cannot read it: %w", err))}
	}
	if len(b.trace.Ops) == 0 {
		return nil, ends.explain(errors.New("the trace has no operations"))
	}
	return b.finish(), nil
}

// lineEnds splits text into lines at LF, and remembers whether the latest line
// had a CR in the middle. A file whose lines end in a bare CR reads as one long
// line, and the fault that is found in that line would mislead.
type lineEnds struct{ bareCR bool }

func (l *lineEnds) split(data []byte, atEOF bool) (int, []byte, error) {
	if len(data) > 0 {
		line, _, _ := bytes.Cut(data, []byte("\n"))
		l.bareCR = bytes.IndexByte(bytes.TrimSpace(line), '\r') >= 0
	}
	return bufio.ScanLines(data, atEOF)
}

func (l *lineEnds) explain(err error) error {
	if l.bareCR {
		return fmt.Errorf("lines end in a bare CR, and must end in LF or CRLF: %w", err)
	}
	return err
}

// decode undoes compression and removes a byte order mark.
func decode(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	magic, err := buffered.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	r = buffered
	if string(magic) == "\x1f\x8b" {
		if r, err = gzip.NewReader(r); err != nil {
			return nil, fmt.Errorf("bad gzip header: %w", err)
		}
	}
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop)), nil
}

// A record is one line, with the file's own numbers.
type record struct {
	kind                      Kind
	thread, slot, size, align uint64
}

func (b *builder) addLine(text []byte, line int) error {
	fields := make([][]byte, 0, 5)
	for f := range bytes.FieldsSeq(text) {
		fields = append(fields, f)
	}
	if len(fields) == 0 || fields[0][0] == '#' {
		return nil
	}
	r, err := parseRecord(fields)
	if err != nil {
		return err
	}
	return b.add(r, line)
}

func parseRecord(fields [][]byte) (r record, err error) {
	if len(fields) < 2 {
		return r, fmt.Errorf("want THREAD, an operation and SLOT with spaces between, got %.40q", string(fields[0]))
	}
	var form string
	var want int
	switch string(fields[1]) {
	case "a":
		r.kind, form, want = Alloc, "THREAD a SLOT SIZE ALIGN", 5
	case "r":
		r.kind, form, want = Realloc, "THREAD r SLOT SIZE", 4
	case "f":
		r.kind, form, want = Free, "THREAD f SLOT", 3
	default:
		return r, fmt.Errorf("unknown operation %.40q: want a, r or f", string(fields[1]))
	}
	if len(fields) != want {
		return r, fmt.Errorf("want %q, got %d fields", form, len(fields))
	}
	number := func(i int, name string, limit uint64) uint64 {
		if i >= len(fields) || err != nil {
			return 0
		}
		n, bad := strconv.ParseUint(string(fields[i]), 10, 64)
		if bad != nil || n > limit {
			err = fmt.Errorf("%s %.40q is not a decimal number from 0 to %d", name, string(fields[i]), limit)
		}
		return n
	}
	r.thread = number(0, "thread", math.MaxUint64)
	r.slot = number(2, "slot", math.MaxUint64)
	r.size = number(3, "size", MaxSize)
	r.align = number(4, "alignment", MaxAlign)
	if err == nil && bits.OnesCount64(r.align) > 1 {
		err = fmt.Errorf("alignment %d is neither 0 nor a power of two", r.align)
	}
	return r, err
}
