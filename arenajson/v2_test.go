//go:build goexperiment.jsonv2 && go1.27

package arenajson

import (
	"encoding/json/jsontext"
	"errors"
	"reflect"
	"testing"

	"github.com/quarry/quarry"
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

func init() {
	leafTypes = append(leafTypes, reflect.TypeFor[streamed]())
}

func TestUnmarshalJSONFromIsDelegatedAlone(t *testing.T) {
	if how := agreeAs[[]struct{ A streamed }](t, `[{"A":[1, 2]},{"A":null}]`); how != delegated {
		t.Errorf("it was %s", how)
	}
}
