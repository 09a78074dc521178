package arenajson

import (
	"encoding/base64"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenajson/internal/fields"
	"github.com/quarry/quarry/arenajson/internal/scan"
)

// decodeString copies a string into the block while it looks for its end.
func decodeString(d *decoder, _ *plan, p addr, i int) int {
	s, b := d.text, d.block()
	if uint(i) >= uint(len(s)) || s[i] != '"' {
		return scan.Null(s, i)
	}
	start := i + 1
	shift := b.used - start // from a byte's index in s to its index in the block
	last := min(len(s), len(b.bytes)-shift) - 8
	for i = start; i <= last; i += 8 {
		w := scan.Load(s, i)
		scan.Store(b.bytes, i+shift, w)
		if m := scan.Special(w); m != 0 {
			if i += scan.FirstSet(m); s[i] != '"' {
				break
			}
			*as[string](p) = b.cut(i - start)
			return i + 1
		}
	}
	return d.storeString(p, start, i)
}

// storeString stores the string whose contents begin at start, and are plain
// ASCII at least up to i.
func (d *decoder) storeString(p addr, start, i int) int {
	v, next := d.finishString(start, i)
	if next >= 0 {
		*as[string](p) = d.keep(v)
	}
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
	dst := as[[]byte](p)
	if fields.OnV2 && cap(*dst) > 0 { // v2 writes over the old bytes
		return delegate(d, pl, p, i)
	}
	text, next := d.readString(i)
	if next < 0 {
		return scan.Bad
	}
	b := d.makeBytes(base64.StdEncoding.DecodedLen(len(text)))
	n, err := base64.StdEncoding.Decode(b, bytesOf(text))
	if err != nil {
		return scan.Bad
	}
	*dst = b[:n:n]
	return next
}

func decodeRawMessage(d *decoder, _ *plan, p addr, i int) int {
	end := scan.Skip(d.text, i, d.depth)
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
	return arena.MakeSlice[byte](d.arena, n, n)
}
