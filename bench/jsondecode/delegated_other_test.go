//go:build !(goexperiment.jsonv2 && go1.27)

package jsondecode

import "testing"

func BenchmarkDecodeDelegated(b *testing.B) { b.Skip("needs encoding/json/v2") }
