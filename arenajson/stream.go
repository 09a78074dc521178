package arenajson

import (
	"bytes"
	"io"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenajson/internal/fields"
	"github.com/quarry/quarry/arenajson/internal/scan"
)

// A Decoder reads JSON values from a stream, with the values, errors and offsets
// of [encoding/json.Decoder]. Its buffer is its own, so the arena may be reset
// between any two calls. It is for one goroutine at a time.
type Decoder struct {
	// The methods deal only with sound input, asked for in a sound order. At
	// anything else they call handOver, and std reads the rest of the stream.
	// Below, v1 is encoding/json up to Go 1.26, and v2 is the one after it.
	std *standardStream

	arena   *arena.Arena
	options Options
	in      streamBuffer

	gap     gap   // where the last token left off
	outer   []gap // the gap to return to after each array or object that Token has opened
	peeked  bool  // on v2, More was the last call, so InputOffset counts the white space it saw
	scanned int64 // the bytes of values so far, which is what v1 gives as a syntax error's offset
	misses  int   // how often guessEnd was wrong
}

// NewDecoder returns a decoder that reads from r, and puts values in a, or on the
// heap if a is nil. It may read beyond the values that are asked for, but waits
// for more only when encoding/json's decoder would.
func NewDecoder(a *arena.Arena, r io.Reader) *Decoder { return Options{}.NewDecoder(a, r) }

// NewDecoder is like the function [NewDecoder], with the options o.
func (o Options) NewDecoder(a *arena.Arena, r io.Reader) *Decoder {
	return &Decoder{arena: a, options: o, in: streamBuffer{r: r, arena: a}}
}

// UseNumber sets [Options.UseNumber] for the later calls.
func (d *Decoder) UseNumber() { d.options.UseNumber = true }

// DisallowUnknownFields sets [Options.DisallowUnknownFields] for the later calls.
func (d *Decoder) DisallowUnknownFields() { d.options.DisallowUnknownFields = true }

// Decode reads the next value, and stores it in v as [Unmarshal] does. It returns
// [io.EOF] if the stream has no more values, and [io.ErrUnexpectedEOF] if it ends
// inside one. After a type error, the next call reads the next value.
//
// The same holds for a value that reaches the arena's Limit while it is stored.
// But a value whose text, with the white space before it, is longer than the Limit
// is not read to its end, so every later call fails too. Both errors match
// quarry.ErrLimit.
func (d *Decoder) Decode(v any) error {
	if d.gap.wantsKey() {
		d.handOver() // v1 refuses at once, and v2 decodes the key
	}
	if from, start, c := d.nextToken(); c != 0 {
		if fields.OnV2 {
			from = start // v1 counts the white space before a value in a type error's offset
		}
		if guess := d.guessEnd(start); guess > 0 {
			pos, peeked, scanned := d.in.pos, d.peeked, d.scanned
			text := d.take(from, guess) // first, in case a method of v panics
			if err := d.unmarshal(text, v, false); err == nil || scan.Skip(view(d.in.bytes), pos+start, 0) == d.in.pos {
				d.in.rest()
				return err
			}
			d.in.pos, d.peeked, d.scanned = pos, peeked, scanned
			d.misses++
		}
		if end := d.valueEnd(start); end > 0 {
			err := d.unmarshal(d.take(from, end), v, true)
			d.in.rest()
			return err
		}
	}
	text, err := d.handOver().value()
	if err != nil {
		return err
	}
	return d.unmarshal(text, v, true)
}

// guessEnd returns where the array or object at start seems to end, or 0. Most
// values fill a line or a whole body, and then need no pass to find their end. A
// wrong guess is a syntax error, which leaves the destination alone.
func (d *Decoder) guessEnd(start int) int {
	text := d.in.unread()
	if !opens(text[start]) || d.gap != topLevel || d.misses == maxMisses {
		return 0
	}
	first := d.in.offset() == 0
	if !first && (start == 0 || text[start-1] != '\n') {
		return 0 // so that no line is searched twice
	}
	end := start + bytes.IndexByte(text[start:], '\n')
	if first && end <= start+len("{\r") { // a body with no line break, or an indented one
		end = len(text)
	}
	for end > start && isSpace(text[end-1]) {
		end--
	}
	if end <= start || text[end-1] != text[start]+('}'-'{') { // also ']' - '['
		return 0
	}
	if d.in.limit > 0 && int64(end-start) > d.in.limit/limitPerGuessedByte {
		return 0
	}
	return end
}

const (
	// maxMisses is how many wrong guesses show that a stream is not JSON lines.
	maxMisses = 2
	// A wrong guess wastes memory, which counts toward the Limit. That is at most
	// 64 times its text, and so at most an eighth of the Limit.
	limitPerGuessedByte = 512
)

func opens(c byte) bool { return c == '{' || c == '[' }

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

// unmarshal decodes one document, which may be known to be valid.
func (d *Decoder) unmarshal(text []byte, v any, valid bool) error {
	dec := d.in.lender
	if dec == nil {
		return d.options.Unmarshal(d.arena, text, v)
	}
	if err := dec.begin(d.arena, d.options); err != nil {
		return err
	}
	dec.isValid = valid
	d.in.lender = nil // after a panic it is left to the GC
	err := dec.unmarshal(text, v)
	dec.end()
	d.in.lender = dec
	return err
}

// InputOffset returns how many bytes of the stream lie before the decoder's
// position, as [encoding/json.Decoder.InputOffset] does.
func (d *Decoder) InputOffset() int64 {
	if d.std != nil {
		return d.std.inputOffset()
	}
	if d.peeked {
		space, _ := d.in.skipSpace(0)
		return d.in.offset() + int64(space)
	}
	return d.in.offset()
}

// Buffered returns the bytes that have been read from the stream and not used
// yet. The reader is valid until the next call of Decode, Token or More.
func (d *Decoder) Buffered() io.Reader {
	in := &d.in
	if d.std != nil {
		in = &d.std.in
	}
	in.lender = nil // a reader that is kept too long must not show another stream
	return bytes.NewReader(in.unread())
}

// valueEnd reads the whole value at start, and returns its end in the unread
// bytes. That is negative if the value is malformed or cannot be read.
func (d *Decoder) valueEnd(start int) int {
	// v1 ends even a string or a literal only at the byte after it.
	needsNext := !fields.OnV2 && !opens(d.in.unread()[start])
	cursor := scan.NewCursor(scan.MinLen+start, len(d.outer))
	end := cursor.Resume(d.in.padded())
	for end == scan.Cut && d.in.fill() {
		end = cursor.Resume(d.in.padded())
	}
	if end -= scan.MinLen; needsNext && end == len(d.in.unread()) && !d.in.fill() {
		return scan.Bad
	}
	return end
}

// take moves past the first end unread bytes, which finish a token or a value. It
// returns those from the index from on, and counts them as scanned.
func (d *Decoder) take(from, end int) []byte {
	text := d.in.unread()[from:end]
	d.in.pos += end
	d.scanned += int64(end - from)
	d.gap, d.peeked = gaps[d.gap].next, false
	return text
}
