//go:build goexperiment.jsonv2 && go1.27

package arenajson

import (
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"reflect"
	"testing"

	"github.com/quarry/quarry"
	"github.com/quarry/quarry/arenajson/internal/scan"
)

// streamed decodes itself with the method that only v2 knows.
type streamed struct{ Raw []byte }

func (s *streamed) UnmarshalJSONFrom(dec *jsontext.Decoder) (err error) {
	if s.Raw, err = dec.ReadValue(); string(s.Raw) == `"bad"` {
		return errRefused
	}
	return err
}

func TestAnEmbeddedMapDoesNotLiftTheLimit(t *testing.T) {
	var dst struct {
		Rest map[string][]kilobyte `json:",embed"`
	}
	for _, doc := range []string{object("[{}]", 50_000), object(array("{}", 100_000), 1)} {
		data := []byte(doc)
		var err error
		if took := heapBytes(func() { err = Unmarshal(limited(testLimit), data, &dst) }); !errors.Is(err, quarry.ErrLimit) || took > 6*testLimit {
			t.Errorf("%.20s: allocated %d bytes, error %v", doc, took, err)
		}
	}
}

// On v2 each error costs as much as the path to it. So with an absurd path, an
// estimate shows whether it has foreseen an error.
func TestAnEstimateForeseesEveryTypeError(t *testing.T) {
	const path = 1 << 40
	checked := 0
	for seed := range uint64(1000) {
		g := newGenerator(seed)
		typ := g.typ(1 + g.IntN(3))
		for range 10 {
			doc, dst := []byte(g.document(typ)), reflect.New(typ)
			var typeError *json.UnmarshalTypeError
			if !errors.As(json.Unmarshal(doc, dst.Interface()), &typeError) || typeError.Value == "minus one" {
				continue // no error, or that of a method
			}
			checked++
			e := estimate{decoder: new(decoder), path: path}
			e.setText(doc)
			start, _ := scan.Next(e.text, 0)
			if e.value(planFor(dst.Type()), addr{}, start); e.bytes < path {
				t.Errorf("seed %d: %.200s into %v: did not foresee %v", seed, doc, typ, typeError)
			}
		}
	}
	if checked < 1000 {
		t.Errorf("only %d documents had a type error", checked)
	}
}

func init() {
	leafTypes = append(leafTypes, reflect.TypeFor[streamed]())
}

func TestUnmarshalJSONFromIsDelegatedAlone(t *testing.T) {
	if how := agreeAs[[]struct{ A streamed }](t, `[{"A":[1, 2]},{"A":null}]`); how != delegated {
		t.Errorf("it was %s", how)
	}
}
