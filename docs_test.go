package quarry_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenajson"
)

func Example_arena() {
	type Word struct {
		Text string // any Go value is safe: the GC sees every pointer in the arena
		Next *Word
	}
	a := arena.NewArena()
	for _, line := range []string{"hello world", "goodbye garbage"} {
		first, rest, _ := strings.Cut(line, " ")
		w := arena.NewFrom(a, Word{first, arena.NewFrom(a, Word{Text: rest})})
		fmt.Println(w.Text, w.Next.Text)
		a.Reset() // releases both words, and the next line reuses their memory
	}
	// Output:
	// hello world
	// goodbye garbage
}

func Example_service() {
	type Order struct{ Items []struct{ Cents int } }
	mux := http.NewServeMux()
	mux.HandleFunc("POST /orders", func(w http.ResponseWriter, r *http.Request) {
		var order Order
		err := arenajson.NewDecoder(nil, r.Body).Decode(&order) // was json.NewDecoder(r.Body).Decode(&order)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		fmt.Fprintln(w, len(order.Items), "items")
	})

	w := httptest.NewRecorder()
	mux.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/orders", strings.NewReader(`{"items": [{"cents": 1}]}`)))
	fmt.Print(w.Body)
	// Output: 1 items
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestDocsNameOnlyFilesAndTestsThatExist(t *testing.T) {
	var pages []string
	var tests strings.Builder
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		switch {
		case path == ".git":
			return fs.SkipDir
		case strings.HasSuffix(path, ".md"):
			pages = append(pages, path)
		case strings.HasSuffix(path, "_test.go"):
			tests.WriteString(read(t, path))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	link, test := regexp.MustCompile(`\]\(([\w./-]+)(#[\w-]+)?\)`), regexp.MustCompile("`(Test\\w+)`")
	code := regexp.MustCompile("(?s)```.*?```|`.*?`")
	for _, page := range pages {
		text := read(t, page)
		for _, m := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), m[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
		for _, m := range test.FindAllStringSubmatch(text, -1) {
			if !strings.Contains(tests.String(), "func "+m[1]+"(") {
				t.Errorf("%s names %s, which does not exist", page, m[1])
			}
		}
	}
}
