package arenajson

import (
	"encoding/base64"
	"encoding/binary"
	"strings"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arena/decodekit"
	"github.com/quarry/quarry/arenajson/internal/fields"
	"github.com/quarry/quarry/arenajson/internal/scan"
)

// strings returns where the destination's strings go.
func (d *decoder) strings() *decodekit.Strings {
	if d.toArena {
		return &d.inArena
	}
	return &d.stable
}

// keep returns a copy of s that may be stored in the destination.
func (d *decoder) keep(s string) string { return d.strings().Copy(d.arena, s) }

// decodeString copies a string into the block while it looks for its end.
func decodeString(d *decoder, pl *plan, p addr, i int) int {
	s, b := d.text, d.strings()
	if uint(i) >= uint(len(s)) || s[i] != '"' {
		return mismatch(d, pl, addr{}, i) // without p, which would then escape
	}
	start, n := i+1, 0
	if last := min(len(s)-start, b.Room()) - 8; last >= 0 {
		for out := (addr{b.Next()}); n <= last; n += 8 {
			w := scan.Load(s, start+n)
			binary.LittleEndian.PutUint64(as[[8]byte](out.plus(uintptr(n)))[:], w)
			if m := scan.Special(w); m != 0 {
				if n += scan.FirstSet(m); s[start+n] != '"' {
					break
				}
				*as[string](p) = b.Cut(n)
				return start + n + 1
			}
		}
	}
	end, c := scan.ASCII(s, start+n)
	v, next := s[start:end], end+1
	if c != '"' {
		if v, next = d.finishString(start, end); next < 0 {
			return scan.Bad
		}
	}
	*as[string](p) = d.keep(v)
	return next
}

// readString reads a string. The result is a view, valid until the next one is read.
func (d *decoder) readString(i int) (v string, next int) {
	s := d.text
	if scan.At(s, i) != '"' {
		return "", scan.Bad
	}
	i++
	end, c := scan.ASCII(s, i)
	if c == '"' {
		return s[i:end], end + 1
	}
	return d.finishString(i, end)
}

// finishString is readString for contents that begin at start, and are plain
// ASCII at least up to i.
func (d *decoder) finishString(start, i int) (v string, next int) {
	s := d.text
	i, c := scan.Literal(s, i)
	if c == '"' {
		return s[start:i], i + 1
	}
	for {
		buf := d.escaped[:cap(d.escaped)]
		if done := i - start; done < len(buf) {
			copy(buf, s[start:i])
			if n, next := scan.Unquote(buf[done:], s, i); next != scan.Full {
				return view(buf[:done+n]), next
			}
		}
		// The buffer doubles, so all the attempts together take linear time.
		const slack = 8 // Unquote stops this far from the end
		least := max(len(buf)-slack, i-start)
		d.allowScratch(int64(least))
		d.escaped = make([]byte, max(2*least, 1024))
	}
}

// decodeBase64 decodes a string into a slice of bytes.
func decodeBase64(d *decoder, pl *plan, p addr, i int) int {
	text, next := d.readString(i)
	if next < 0 {
		return scan.Bad
	}
	dst, size := as[[]byte](p), base64.RawStdEncoding.DecodedLen(len(strings.TrimRight(text, "=")))
	room := *dst
	if !fields.OnV2 || cap(room) == 0 || cap(room) < size { // v2 writes over the old bytes
		room = d.makeBytes(size)
	}
	b, err := base64.StdEncoding.AppendDecode(room[:0], bytesOf(text))
	if err != nil {
		return mismatch(d, pl, p, i)
	}
	*dst = b
	return next
}

func decodeRawMessage(d *decoder, _ *plan, p addr, i int) int {
	end := d.skip(i)
	if end < 0 {
		return scan.Bad
	}
	dst := as[[]byte](p)
	if cap(*dst) < end-i {
		*dst = d.makeBytes(end - i)
	}
	*dst = append((*dst)[:0], d.text[i:end]...)
	return end
}

func (d *decoder) makeBytes(n int) []byte {
	if n == 0 {
		return []byte{}
	}
	d.taken += int64(n)
	return arena.MakeSlice[byte](d.arena, n, n)
}
