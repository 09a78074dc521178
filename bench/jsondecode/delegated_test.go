//go:build goexperiment.jsonv2 && go1.27

package jsondecode

import (
	"encoding/json/jsontext"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

// An amount reads its own token.
type amount int64

func (a *amount) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	value, err := dec.ReadValue()
	*a = amount(len(value))
	return err
}

type (
	payment struct {
		ID     int    `json:"id"`
		Amount amount `json:"amount"`
	}
	openRecord struct {
		ID     int            `json:"id"`
		Others map[string]int `json:",embed"`
	}
	quotedName struct {
		Name string `json:"name,string"`
	}
)

// repeated returns a workload of one array or object, with 1,000 numbered elements.
func repeated[T any](name, brackets, format string) workload {
	return workload{name, reflect.TypeFor[T](), func(testing.TB) [][]byte {
		elements := make([]string, 1000)
		for i := range elements {
			elements[i] = fmt.Sprintf(format, 1000+i)
		}
		return [][]byte{[]byte(brackets[:1] + strings.Join(elements, ",") + brackets[1:])}
	}}
}

func delegated() []workload {
	return []workload{
		repeated[[]amount]("from-elements", "[]", `%d`),
		repeated[[]payment]("from-fields", "[]", `{"id":%d,"amount":1250}`),
		repeated[[]openRecord]("embed", "[]", `{"id":%d,"extra":1}`),
		repeated[map[float64]int]("float-keys", "{}", `"%d.5":1`),
		repeated[map[time.Time]int]("time-keys", "{}", `"%d-01-02T03:04:05Z":1`),
		repeated[[]quotedName]("quoted-escapes", "[]", `{"name":"\"a\\n%d\""}`),
	}
}

// BenchmarkDecodeDelegated decodes documents that consist of values which arenajson
// leaves to encoding/json. See the package comment for impl and the metrics.
func BenchmarkDecodeDelegated(b *testing.B) {
	for _, w := range delegated() {
		for _, im := range impls() {
			if im.name == "arenajson" || im.name == "encoding-json" { // the rivals lack these features
				b.Run("case="+w.name+"/impl="+im.name, func(b *testing.B) { measure(b, w, im) })
			}
		}
	}
}
