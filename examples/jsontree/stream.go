package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"
)

// batchSize is about how much of the input is held at once.
const batchSize = 4 << 20

// bom is the byte order mark that some editors save before JSON.
const bom = "\uFEFF"

// A batch is some whole and valid documents.
type batch struct {
	text   []byte   // all of them
	docs   [][]byte // each of them
	values int      // in their trees
}

// A stream cuts its input into batches.
type stream struct {
	r            *bufio.Reader
	size         int
	rest         []byte // was read, and is in no batch yet
	line, column int    // how many of each come before rest
	begun, ended bool   // a batch has been given; r is at its end
}

func newStream(r io.Reader, size int) *stream {
	s := &stream{r: bufio.NewReader(r), size: size}
	if start, _ := s.r.Peek(len(bom)); string(start) == bom { // an error comes again at the next read
		_, _ = s.r.Discard(len(bom))
	}
	return s
}

// next returns a batch, or io.EOF.
func (s *stream) next() (batch, error) {
	for {
		if err := s.read(); err != nil {
			return batch{}, err
		}
		if _, i := skipSpace(s.rest, 0); i == len(s.rest) && s.begun && s.ended {
			return batch{}, io.EOF
		}
		b, err := split(s.rest)
		if bad, ok := errors.AsType[*SyntaxError](err); ok && (s.ended || !bad.AtEnd) {
			if bad.Line == 1 {
				bad.Column += s.column
			}
			bad.Line += s.line
			return batch{}, bad
		}
		if len(b.docs) > 0 {
			lastLine := b.text[bytes.LastIndexByte(b.text, '\n')+1:]
			if len(lastLine) < len(b.text) {
				s.line, s.column = s.line+bytes.Count(b.text, []byte("\n")), 0
			}
			s.column += utf8.RuneCount(lastLine)
			s.rest, s.begun = s.rest[len(b.text):], true
			return b, nil
		}
	}
}

// read adds to rest. It stops at the end of a line, since no token spans two, and at
// least doubles rest, so that a long document is not parsed many times.
func (s *stream) read() error {
	if s.ended {
		return nil
	}
	text := bytes.NewBuffer(s.rest)
	_, err := io.CopyN(text, s.r, int64(max(s.size, len(s.rest))))
	if err == nil {
		var line []byte
		line, err = s.r.ReadBytes('\n')
		text.Write(line)
	}
	if s.rest, s.ended = text.Bytes(), errors.Is(err, io.EOF); s.ended {
		return nil
	}
	return err
}

// split returns the documents of data, as far as the first error.
func split(data []byte) (b batch, err error) {
	p, err := newParser(nil, data)
	for i := 0; err == nil; {
		doc, end, err := p.document(i)
		if err != nil {
			return b, err
		}
		b.text, b.docs, b.values = data[:end], append(b.docs, data[i:end]), b.values+count(doc)
		if _, i = skipSpace(data, end); i == len(data) {
			break
		}
		if i == end && doc.Kind <= Number { // "1-2" is not two documents
			return b, p.expected(i, "white space after the value")
		}
	}
	return b, err
}

// count returns the size of a tree.
func count(v *Value) int {
	n := 1
	for child := range v.Children() {
		n += count(child)
	}
	return n
}
