package jsonbench

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/bench/json/internal/tree"
	"github.com/quarry/quarry/internal/dev/data"
)

var update = flag.Bool("update", false, "copy the parser of examples/jsontree again")

// The example keeps its parser in package main, which nothing can import.
func TestTheParserIsTheExamples(t *testing.T) {
	const header = "// Code generated from examples/jsontree by go generate. DO NOT EDIT.\n\npackage tree"
	for _, name := range []string{"error.go", "number.go", "parse.go", "scan.go", "string.go", "value.go"} {
		path := filepath.Join("internal", "tree", name)
		want := bytes.Replace(readFile(t, filepath.Join("../../examples/jsontree", name)), []byte("package main"), []byte(header), 1)
		if *update {
			if err := os.WriteFile(path, want, 0o644); err != nil {
				t.Fatal(err)
			}
		} else if !bytes.Equal(readFile(t, path), want) {
			t.Errorf("%s is out of date; run go generate", path)
		}
	}
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// agrees reports whether the parser accepts input, and fails t if its value is not encoding/json's.
func agrees(t *testing.T, name string, input []byte) bool {
	doc, err := tree.Parse(arena.NewArena(), input)
	if err != nil {
		return false
	}
	var want any
	if err := json.Unmarshal(input, &want); err != nil || !reflect.DeepEqual(doc.Any(), want) {
		t.Errorf("%s: the value differs from encoding/json's, which has the error %v", name, err)
	}
	return true
}

// The cases are those of Nicolas Seriot's JSONTestSuite (MIT), as JSON lines with
// the fields name, valid and base64.
func TestJSONTestSuite(t *testing.T) {
	for line := range bytes.Lines(readFile(t, data.Path(t, "jsontestsuite", "cases.jsonl"))) {
		var c struct {
			Name   string
			Valid  bool
			Base64 []byte
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		if got := agrees(t, c.Name, c.Base64); got != c.Valid {
			t.Errorf("%s: accepted is %v", c.Name, got)
		}
	}
}

func TestCorpusGivesTheValuesOfEncodingJSON(t *testing.T) {
	for _, doc := range corpus(t) {
		if (!testing.Short() || len(doc.input) < 1<<19) && !agrees(t, doc.name, doc.input) {
			t.Errorf("%s is rejected", doc.name)
		}
	}
}
