//go:build goexperiment.jsonv2 && go1.27

package arenajson

import (
	"encoding/json/jsontext"
	"reflect"
	"testing"
)

// streamed decodes itself with the method that only v2 knows.
type streamed struct{ Raw []byte }

func (s *streamed) UnmarshalJSONFrom(dec *jsontext.Decoder) (err error) {
	if s.Raw, err = dec.ReadValue(); string(s.Raw) == `"bad"` {
		return errRefused
	}
	return err
}

func init() {
	leafTypes = append(leafTypes, reflect.TypeFor[streamed]())
}

func TestUnmarshalJSONFromIsDelegatedAlone(t *testing.T) {
	if how := agreeAs[[]struct{ A streamed }](t, `[{"A":[1, 2]},{"A":null}]`); how != delegated {
		t.Errorf("it was %s", how)
	}
}
