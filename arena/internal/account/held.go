package account

// The limit bounds what is used, and what is held usually follows. But spare chunks,
// large alignments and values that shrink can take memory that is not used. So what
// a family holds has a bound of its own:
//
//	held <= HeldPerLimit * limit + types * HeldPerType + exempt
const (
	HeldPerLimit = 4
	HeldPerType  = 64 << 10
)

// A Bound has the terms of that bound which the arena knows.
type Bound struct {
	Types       int64 // the arena's own; a family gets those of the member with the most
	Exempt      int64
	LimitIsEach bool // each type may hold HeldPerLimit times the limit
}

// Held returns the bytes of c's chunks.
func (c *Account) Held() int64 { return c.held }

// Chunks returns their number.
func (c *Account) Chunks() int { return int(c.chunks) }

// FamilyHeld returns the bytes of all the members' chunks.
func (c *Account) FamilyHeld() int64 {
	if c.family != nil {
		return c.family.held.Load()
	}
	return c.held
}

// Hold counts a chunk of size bytes, unless that would pass b. It adds before it
// compares, so that two members cannot both take the last room.
func (c *Account) Hold(size int64, b Bound) bool {
	c.Resize(size)
	if c.chunks++; c.limit > 0 && c.HoldsOver(HeldPerLimit, b) {
		c.Drop(size)
		return false
	}
	return true
}

// Drop undoes Hold.
func (c *Account) Drop(size int64) {
	c.Resize(-size)
	c.chunks--
}

// Resize adds n, which may be negative, to the size of a chunk that is held.
func (c *Account) Resize(n int64) {
	if c.held += n; c.family != nil {
		c.family.held.Add(n)
	}
}

// HoldsOver reports whether the family is past b, with factor for HeldPerLimit.
func (c *Account) HoldsOver(factor int64, b Bound) bool {
	for c.family != nil {
		if most := c.family.types.Load(); most >= b.Types || c.family.types.CompareAndSwap(most, b.Types) {
			b.Types = max(b.Types, most)
			break
		}
	}
	if b.LimitIsEach {
		factor *= b.Types
	}
	held := max(c.FamilyHeld()-b.Types*HeldPerType, b.Exempt) - b.Exempt
	return (held+factor-1)/factor > c.limit // a product could overflow
}
