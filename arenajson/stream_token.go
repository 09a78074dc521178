package arenajson

import (
	"encoding/json"
	"strings"

	"github.com/quarry/quarry/arenajson/internal/fields"
	"github.com/quarry/quarry/arenajson/internal/scan"
)

// A gap is a position between two tokens.
type gap uint8

const (
	topLevel gap = iota
	arrayStart
	afterElement
	objectStart
	afterKey
	afterMember
)

// gaps holds the grammar of a stream.
var gaps = [...]struct {
	separator byte   // what must come before the next key or value
	closer    byte   // what may come instead
	next      gap    // the gap after that key or value
	example   string // a text that leads from outside the array or object to this gap
}{
	topLevel:     {0, 0, topLevel, ``},
	arrayStart:   {0, ']', afterElement, `[`},
	afterElement: {',', ']', afterElement, `[[]`},
	objectStart:  {0, '}', afterKey, `{`},
	afterKey:     {':', 0, afterMember, `{""`},
	afterMember:  {',', '}', afterKey, `{"":[]`},
}

func (g gap) wantsKey() bool { return gaps[g].next == afterKey }

// nextToken finds the next token's first byte c, at start in the unread bytes.
// Any separator before it ends at from. If the token cannot be read or may not
// stand here, or the stream has been handed over, c is 0.
func (d *Decoder) nextToken() (from, start int, c byte) {
	if d.std != nil {
		return 0, 0, 0
	}
	rule := &gaps[d.gap]
	if start, c = d.in.skipSpace(0); c == rule.closer {
		return 0, start, c
	}
	if rule.separator != 0 {
		if c != rule.separator {
			return 0, 0, 0
		}
		from = start + 1
		start, c = d.in.skipSpace(from)
	}
	if c == ']' || c == '}' || c == ',' || c == ':' || c != '"' && d.gap.wantsKey() {
		return 0, 0, 0
	}
	return from, start, c
}

// Token returns the next token, as [json.Decoder.Token] does. Tokens are ordinary
// Go values, which outlive the arena whatever the options.
func (d *Decoder) Token() (json.Token, error) {
	switch _, start, c := d.nextToken(); {
	case c == 0:
	case c == gaps[d.gap].closer:
		d.take(start+1, start+1)
		last := len(d.outer) - 1
		d.gap, d.outer = gaps[d.outer[last]].next, d.outer[:last]
		return json.Delim(c), nil
	case opens(c):
		if len(d.outer) < scan.MaxDepth {
			d.outer = append(d.outer, d.gap)
			d.take(start+1, start+1)
			if d.gap = arrayStart; c == '{' {
				d.gap = objectStart
			}
			return json.Delim(c), nil
		}
	default:
		if token, end := d.scalar(start); end > 0 {
			d.take(start, end)
			return token, nil
		}
	}
	return d.handOver().token(d.options.UseNumber)
}

// scalar reads the string, number or literal at start. It returns its token and
// its end in the unread bytes, which is negative if there is no such token.
func (d *Decoder) scalar(start int) (_ json.Token, end int) {
	if s := d.in.padded(); s[scan.MinLen+start] == '"' { // most tokens are plain strings
		if quote, c := scan.Literal(s, scan.MinLen+start+1); c == '"' && quote+1 < len(s) {
			return strings.Clone(s[scan.MinLen+start+1 : quote]), quote + 1 - scan.MinLen
		}
	}
	if end = d.valueEnd(start); end < 0 {
		return nil, end
	}
	switch text := d.in.unread()[start:end]; {
	case text[0] == 'n':
		return nil, end
	case text[0] == 't' || text[0] == 'f':
		return text[0] == 't', end
	case text[0] == '"':
		if s := ""; Unmarshal(nil, text, &s) == nil {
			return s, end
		}
	case d.options.UseNumber:
		return json.Number(text), end
	default:
		if f, next := scan.Float(d.in.padded(), scan.MinLen+start); next >= 0 {
			return f, end
		}
	}
	return nil, scan.Bad
}

// More reports whether the current array or object, or the stream, has another
// element, as [json.Decoder.More] does. It is true once the text has passed the
// Limit, so that the next call can report that.
func (d *Decoder) More() bool {
	if fields.OnV2 { // which looks beyond a comma
		if _, _, c := d.nextToken(); c != 0 {
			d.peeked = true
			return c != ']' && c != '}'
		}
	} else if d.std == nil {
		if space, c := d.in.skipSpace(0); c != 0 {
			d.in.pos += space
			return c != ']' && c != '}'
		}
	}
	return d.handOver().more()
}
