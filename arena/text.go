package arena

import "github.com/quarry/quarry/internal/bulk"

// A text is the heap block that an arena fills with stable strings. The bytes
// before off have been handed out, and are never written again.
type text struct {
	block []byte
	off   int
}

// Blocks double from minText to maxText bytes. A string above maxPacked that does
// not fit gets a heap object of its own, so little of a block goes unused.
const (
	minText   = 128
	maxText   = 4 << 10
	maxPacked = 512
)

func (a *Arena) stableString(s string) string {
	if a != nil {
		if free := a.text.block[a.text.off:]; len(s) != 0 && len(s) <= len(free) && a.account.Fits(int64(len(s))) {
			a.account.Charge(int64(len(s)))
			a.text.off += len(s)
			b := free[:len(s)]
			copy(b, s)
			return view(b)
		}
	}
	if len(s) == 0 {
		return ""
	}
	b := a.stableBytes(len(s))
	bulk.CopyString(b, s)
	return view(b)
}

// stableBytes charges for n bytes, and returns room for them on the heap.
func (a *Arena) stableBytes(n int) []byte {
	if a == nil {
		return make([]byte, n)
	}
	defer a.enter().leave()
	a.mustAdmit(int64(n))
	a.account.Charge(int64(n))
	t := &a.text
	if n > len(t.block)-t.off {
		if n > maxPacked || a.slowOnly {
			return a.newText(n)
		}
		*t = text{block: a.newText(min(max(2*len(t.block), minText, 2*n), maxText))}
	}
	t.off += n
	return t.block[t.off-n : t.off]
}

func (a *Arena) newText(n int) []byte {
	b := make([]byte, n)
	if a.opts.Untraced { // the GC would not see a string that is stored in the arena
		a.keep(&b[0])
	}
	return b
}
