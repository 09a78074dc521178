package jsondecode

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

// BenchmarkDecodeKeys decodes objects of 300 members into a struct of as many
// fields, named like question_0042_response. In the case shuffled each document has
// those keys in another order. In the case unknown no key has a field, and none is
// ASCII. See the package comment for impl and the metrics.
func BenchmarkDecodeKeys(b *testing.B) {
	run(b, []workload{wide("shuffled", "question_%04d_response", 300), wide("unknown", "qüestion_%04d_réponse", 300)})
}

func wide(name, keyFormat string, width int) workload {
	list := make([]reflect.StructField, width)
	for i := range list {
		tag := fmt.Sprintf(`json:"question_%04d_response"`, i)
		list[i] = reflect.StructField{Name: fmt.Sprint("Q", i), Type: reflect.TypeFor[int](), Tag: reflect.StructTag(tag)}
	}
	return workload{name, reflect.StructOf(list), func(testing.TB) [][]byte {
		docs, random := make([][]byte, 64), rand.New(rand.NewPCG(1, 2))
		for i := range docs {
			var members []string
			for _, n := range random.Perm(width) {
				members = append(members, fmt.Sprintf(`"`+keyFormat+`":%d`, n, random.IntN(10)))
			}
			docs[i] = []byte("{" + strings.Join(members, ",") + "}")
		}
		return docs
	}}
}
