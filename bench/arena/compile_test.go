package arenabench

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// BenchmarkCompile builds a program with 300 call sites: 100 struct types, each with
// a New, a MakeSlice and an Append. It reports the CPU time of compiling that one
// package, and the size of the linked program beyond one with a single type.
func BenchmarkCompile(b *testing.B) {
	types := 100
	if testing.Short() {
		types = 3
	}
	for _, im := range []struct{ name, calls string }{
		{"heap", "new(T), make([]T, n), append(s, v)"},
		{"arena", "arena.New[T](a), arena.MakeSlice[T](a, n, n), arena.Append(a, s, v)"},
	} {
		b.Run("case=300sites/impl="+im.name, func(b *testing.B) {
			program := filepath.Join(b.TempDir(), "program")
			size := func(types int) int64 {
				build(b, callSites(im.calls, types), "-o", program)
				info, err := os.Stat(program)
				if err != nil {
					b.Fatal(err)
				}
				return info.Size()
			}
			growth := size(types) - size(1)
			var cpu time.Duration
			for b.Loop() {
				// Under another name it is a library, so nothing is linked.
				cpu += build(b, strings.Replace(callSites(im.calls, types), "package main", "package sites", 1))
			}
			b.ReportMetric(float64(cpu)/float64(b.N), "cpu-ns/op")
			b.ReportMetric(float64(growth), "binary-B")
		})
	}
}

// callSites returns a program that makes calls once for each of so many types. No two
// results are the same, so that the build cache has none of them.
func callSites(calls string, types int) string {
	var s strings.Builder
	fmt.Fprintf(&s, "package main\nimport %q\n", "github.com/quarry/quarry/arena")
	fmt.Fprintf(&s, "const Stamp = %d\nvar Uses []any\nfunc main() { println(Uses, arena.NewArena()) }\n", time.Now().UnixNano())
	for i := range types {
		const use = `type T struct { Next *T; Name string; Field%d int }
func useT(a *arena.Arena, s []T, v T, n int) (*T, []T, []T) { return %s }
func init() { Uses = append(Uses, useT) }
`
		s.WriteString(strings.ReplaceAll(fmt.Sprintf(use, i, calls), "T", fmt.Sprint("T", i)))
	}
	return s.String()
}

// build builds source as a package of this module, and returns the CPU time taken.
func build(b *testing.B, source string, flags ...string) time.Duration {
	dir := b.TempDir()
	file, overlay := filepath.Join(dir, "sites.go"), filepath.Join(dir, "overlay.json")
	replace, err := json.Marshal(map[string]map[string]string{"Replace": {"sites/sites.go": file}})
	if err != nil {
		b.Fatal(err)
	}
	for path, content := range map[string][]byte{file: []byte(source), overlay: replace} {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			b.Fatal(err)
		}
	}
	cmd := exec.Command("go", append(append([]string{"build", "-buildvcs=false", "-overlay", overlay}, flags...), "./sites")...)
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}
