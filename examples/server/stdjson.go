package main

import (
	"bytes"
	"encoding/json"
	"net/http"
	"sync"
)

var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// handleQuoteStd is handleQuote on encoding/json, for the flag -std-json. It
// reads into a pooled buffer, so that the comparison is with a tuned handler.
func handleQuoteStd(w http.ResponseWriter, r *http.Request) {
	body := bodies.Get().(*bytes.Buffer)
	defer bodies.Put(body)
	body.Reset()

	var o order
	_, err := body.ReadFrom(skipBOM(r.Body))
	if err == nil {
		err = json.Unmarshal(body.Bytes(), &o)
	}
	if err != nil {
		refuse(w, err)
		return
	}
	sendQuote(w, &o)
}
