// Quarryvet reports misuse of Quarry's arenas and allocators: values used
// after their release or kept past it, double frees, and pointers hidden from
// the garbage collector.
//
// Run it alone, or through go vet, which caches its results and takes build
// flags:
//
//	quarryvet ./...
//	go vet -vettool="$(command -v quarryvet)" ./...
//
// Alone, it exits with status 3 if it reports anything, and 1 if a package
// does not load. Package [github.com/quarry/quarry/lint] describes the
// checks, and what they cannot see.
package main

import (
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"golang.org/x/tools/go/analysis/singlechecker"

	"github.com/quarry/quarry/lint"
)

func main() {
	// go vet starts the tool with -flags, and hides what it prints; then with
	// -V=full, which is the place for this check; then with a .cfg file for each package.
	if last := os.Args[len(os.Args)-1]; last != "-flags" && !strings.HasSuffix(last, ".cfg") {
		inUse, _ := exec.Command("go", "env", "GOVERSION").Output() // loading reports a broken go command
		if err := checkRelease(runtime.Version(), strings.TrimSpace(string(inUse))); err != nil {
			fmt.Fprintln(os.Stderr, "quarryvet:", err)
			os.Exit(1)
		}
	}
	singlechecker.Main(lint.Analyzer)
}

// checkRelease refuses a newer release of Go than the one whose type checker is
// built in, which would find errors all over the standard library.
func checkRelease(built, inUse string) error {
	built, _, _ = strings.Cut(built, " ") // experiments may follow
	inUse, _, _ = strings.Cut(inUse, " ")
	if !version.IsValid(built) || version.Compare(version.Lang(built), version.Lang(inUse)) >= 0 {
		return nil
	}
	return fmt.Errorf("built with %s, so it cannot read the source of %s, which is in use here; rebuild it:\n"+
		"\tGOTOOLCHAIN=%[2]s go install github.com/quarry/quarry/lint/cmd/quarryvet@latest", built, inUse)
}
