package quarry_test

import (
	goparser "go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/quarry/quarry"

// importMap reads the table in docs/internals.md: what each folder may import.
func importMap(t *testing.T) map[string][]string {
	_, table, _ := strings.Cut(read(t, "docs/internals.md"), "## Packages")
	table, _, _ = strings.Cut(table, "\n## ")
	names := func(cell string) (list []string) {
		for _, m := range regexp.MustCompile("`(.+?)`").FindAllStringSubmatch(cell, -1) {
			list = append(list, m[1])
		}
		return list
	}
	allowed := make(map[string][]string)
	for line := range strings.Lines(table) {
		if cells := strings.Split(line, "|"); len(cells) == 5 {
			for _, folder := range names(cells[1]) {
				allowed[folder] = names(cells[3])
			}
		}
	}
	return allowed
}

// within reports whether the path p is folder, or lies below it.
func within(p, folder string) bool { return strings.HasPrefix(p+"/", folder+"/") }

func TestImportsFollowTheMap(t *testing.T) {
	allowed, seen := importMap(t), make(map[string]bool)
	err := filepath.WalkDir(".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		file = filepath.ToSlash(file)
		if entry.IsDir() && (file == "internal/dev" || slices.Contains([]string{".git", "bench", "examples", "recipes", "testdata"}, entry.Name())) {
			return fs.SkipDir
		}
		if path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") {
			return nil
		}
		folder, _, nested := strings.Cut(file, "/")
		if !nested {
			folder = "quarry"
		} else if allowed[path.Dir(file)] != nil {
			folder = path.Dir(file)
		}
		if seen[folder] = true; allowed[folder] == nil {
			t.Fatalf("the map lacks %s", folder)
		}
		parsed, err := goparser.ParseFile(token.NewFileSet(), file, nil, goparser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range parsed.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			if host, _, _ := strings.Cut(imported, "/"); !strings.Contains(host, ".") {
				continue // the standard library
			}
			if imported = strings.TrimPrefix(imported, module+"/"); imported == module {
				imported = "quarry"
			}
			mayImport := func(f string) bool { return within(imported, f) }
			if within(imported, "internal/dev") || !mayImport(folder) && !slices.ContainsFunc(allowed[folder], mayImport) {
				t.Errorf("%s imports %s", file, imported)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for folder := range allowed {
		if !seen[folder] {
			t.Errorf("the map has %s, which does not exist", folder)
		}
	}
}
