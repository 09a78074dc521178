package scan

// Next skips white space, and returns the index and value of the byte after it.
func Next(s string, i int) (int, byte) { return next(s, i, SkipSpace) }

// next takes SkipSpace as a parameter because the inliner counts such a call as
// cheap. So the check for no white space is inlined wherever Next is called.
func next(s string, i int, skip func(string, int) (int, byte)) (_ int, c byte) {
	if c = At(s, i); c <= ' ' {
		i, c = skip(s, i)
	}
	return i, c
}

// SkipSpace is [Next] for a caller that expects white space.
func SkipSpace(s string, i int) (int, byte) {
	// Mostly it is one space, or a line break and an indent.
	if i >= 0 && len(s)-i >= 34 && (s[i] == '\n' || s[i] == ' ') {
		const spaces = ' ' * ones
		i++
		w := Load(s, i) ^ spaces
		if w == 0 {
			i += 8
			if w = Load(s, i) ^ spaces; w == 0 {
				i += 8
				if w = Load(s, i) ^ spaces; w == 0 {
					i += 8
					w = Load(s, i) ^ spaces
				}
			}
		}
		if i += FirstSet(w); s[i] > ' ' {
			return i, s[i]
		}
	}
	for {
		switch c := At(s, i); c {
		case ' ':
			i += FirstSet(Word(s, i) ^ ' '*ones)
		case '\t':
			i += FirstSet(Word(s, i) ^ '\t'*ones)
		case '\n', '\r':
			i++
		default:
			return i, c
		}
	}
}

// Null reads null.
func Null(s string, i int) int {
	if uint(i) < uint(len(s)) && len(s)-i >= 4 && s[i:i+4] == "null" {
		return i + 4
	}
	return Bad
}

// Bool reads true or false.
func Bool(s string, i int) (bool, int) {
	switch w := Word(s, i); {
	case uint32(w) == 't'|'r'<<8|'u'<<16|'e'<<24:
		return true, i + 4
	case w<<24 == ('f'|'a'<<8|'l'<<16|'s'<<24|'e'<<32)<<24:
		return false, i + 5
	}
	return false, Bad
}

// Colon reads the colon after a key, and the white space around it.
func Colon(s string, i int) int {
	i, c := Next(s, i)
	if c != ':' {
		return Bad
	}
	if i++; At(s, i) == ' ' {
		i++
	}
	i, _ = Next(s, i)
	return i
}

// Open reads the bracket at i, which the caller has checked. If closer follows,
// it reads that too. Otherwise more is true, and next is at the first element.
func Open(s string, i int, closer byte) (next int, more bool) {
	i, c := Next(s, i+1)
	if c == closer {
		return i + 1, false
	}
	return i, true
}

// More reads what follows an element: closer, or else a comma. After a comma
// more is true, and next is at the next element.
//
// Open and More are too large to be inlined, so the hottest loops call Next instead.
func More(s string, i int, closer byte) (next int, more bool) {
	switch i, c := Next(s, i); c {
	case ',':
		i, _ = Next(s, i+1)
		return i, true
	case closer:
		return i + 1, false
	}
	return Bad, false
}
