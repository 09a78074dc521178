package arenajson

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenajson/internal/fields"
	"github.com/quarry/quarry/arenajson/internal/scan"
	"github.com/quarry/quarry/internal/dev/data"
)

func TestJSONTestSuite(t *testing.T) {
	text, err := os.ReadFile(data.Path(t, "jsontestsuite", "cases.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	cases := 0
	for line := range bytes.Lines(text) {
		var c struct {
			Name   string
			Valid  bool
			Base64 []byte
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		cases++
		doc := string(c.Base64)
		how, err := agree(t, Options{UseNumber: true}, arena.NewArena(), doc, new(any), new(any))
		if (err == nil) != c.Valid || c.Valid && how != direct {
			t.Errorf("%s: %s, error %v", c.Name, how, err)
		}
		agreeAs[any](t, doc)
		agreeAs[json.RawMessage](t, doc)
		agreeAs[[]float64](t, doc)
		agreeAs[[]int](t, doc)
		agreeAs[[1]string](t, doc)
		agreeAs[map[string]string](t, doc)
		agreeAs[struct{ A keeper }](t, doc)
	}
	if cases < 280 {
		t.Errorf("only %d cases", cases)
	}
}

func TestTheCorpusIsDecodedDirectly(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(data.Path(t, "json"), "*.json"))
	if len(paths) == 0 {
		t.Fatal("no documents")
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if testing.Short() && len(text) > 1<<20 {
			continue
		}
		if agreeAs[any](t, string(text)) != direct || agreeAs[struct{}](t, string(text)) != direct {
			t.Errorf("%s was not decoded directly", path)
		}
	}
}

func TestNullIntoEveryKindAlsoInReusedElements(t *testing.T) {
	a := arena.NewArena()
	for _, leaf := range leafTypes {
		for _, elem := range []reflect.Type{
			leaf, reflect.PointerTo(leaf), reflect.SliceOf(leaf), reflect.ArrayOf(1, leaf), reflect.MapOf(reflect.TypeFor[string](), leaf),
			reflect.StructOf([]reflect.StructField{{Name: "A", Type: leaf}}),
		} {
			typ, g := reflect.SliceOf(elem), newGenerator(1)
			for _, null := range []string{"null", "[null]", `{"A":null}`} {
				got, want := reflect.New(typ).Interface(), reflect.New(typ).Interface()
				full := "[" + g.document(elem) + "," + g.document(elem) + "]"
				// The second element is reused from beyond the slice's length.
				for _, doc := range []string{full, "[" + null + "]", "[" + null + "," + null + "]", "null"} {
					_, _ = agree(t, Options{}, a, doc, got, want)
				}
				a.Reset()
			}
		}
	}
}

func TestTheStringOptionWithNullAndEscapes(t *testing.T) {
	values := append([]string{"null", "1", "true", `"nul\u006c"`, `"\"\\u00e9\""`, `"\u0022a\u0022"`, `"tru\u0065"`, `"1 "`, `"1e2"`}, texts...)
	for _, leaf := range leafTypes {
		for _, field := range []reflect.Type{leaf, reflect.PointerTo(leaf)} {
			typ := reflect.StructOf([]reflect.StructField{{Name: "A", Type: field, Tag: `json:",string"`}})
			for _, value := range values {
				got, want := reflect.New(typ).Interface(), reflect.New(typ).Interface()
				for _, v := range []string{value, `"12"`, `"\"a\""`, value} {
					_, _ = agree(t, Options{}, nil, `{"A":`+v+"}", got, want)
				}
			}
		}
	}
}

func TestCaseFoldingAtEveryStructSize(t *testing.T) {
	var list []reflect.StructField
	for size := 1; size <= 70; size++ {
		// The names grow too, and each seventh differs from the one before only by case.
		name := fmt.Sprint("Ks", strings.Repeat("x", size%35), size)
		if size%7 == 0 {
			name = strings.ToUpper(list[size-2].Name)
		}
		list = append(list, reflect.StructField{Name: name, Type: reflect.TypeFor[int]()})
		typ := reflect.StructOf(list)
		for _, spell := range []func(string) string{
			strings.Clone, strings.ToLower, strings.ToUpper, strings.NewReplacer("K", "\u212a", "s", "ſ").Replace, strings.NewReplacer("K", `\u006b`).Replace,
		} {
			members := make([]string, size)
			for i, sf := range list {
				members[i] = fmt.Sprintf(`"%s":%d`, spell(sf.Name), i+1)
			}
			doc := "{" + strings.Join(members, ",") + "}"
			how, err := agree(t, Options{DisallowUnknownFields: true}, nil, doc, reflect.New(typ).Interface(), reflect.New(typ).Interface())
			if how != direct || err != nil {
				t.Fatalf("%s: %s, error %v", doc, how, err)
			}
		}
	}
}

func TestNestingIsRefusedWhereEncodingJSONRefusesIt(t *testing.T) {
	type lists []lists
	type maps map[string]maps
	type links struct{ A *links }
	for _, depth := range []int{scan.MaxDepth, scan.MaxDepth + 1} {
		arrays := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
		objects := strings.Repeat(`{"A":`, depth-1) + "{}" + strings.Repeat("}", depth-1)
		inside := `{"A":` + arrays(depth-1) + "}"
		for i, how := range []route{
			agreeAs[any](t, arrays(depth)), agreeAs[lists](t, arrays(depth)), agreeAs[[0]int](t, arrays(depth)),
			agreeAs[any](t, objects), agreeAs[maps](t, objects), agreeAs[links](t, objects),
			agreeAs[struct{}](t, inside), agreeAs[struct{ A keeper }](t, inside), agreeAs[struct{ A json.RawMessage }](t, inside),
		} {
			if how != direct {
				t.Errorf("case %d at depth %d: %s", i, depth, how)
			}
		}
	}
}

func TestBadDestinationsAndByteOrderMarks(t *testing.T) {
	for _, doc := range []string{"1", "[", "\uFEFF1"} {
		for _, v := range []any{nil, 1, (*int)(nil), map[string]int{}, new(int)} {
			if err, want := Unmarshal(arena.NewArena(), []byte(doc), v), json.Unmarshal([]byte(doc), v); !reflect.DeepEqual(err, want) {
				t.Errorf("%q into %T: got %v, want %v", doc, v, err, want)
			}
		}
	}
}

func TestTimesGetTheZonesOfEncodingJSON(t *testing.T) {
	defer func(old *time.Location) { time.Local = old }(time.Local)
	time.Local = time.FixedZone("here", 5*3600+1800)
	for _, doc := range times {
		agreeAs[time.Time](t, doc)
	}
}

func TestOnlyTheFirstBadTimeIsDelegated(t *testing.T) {
	list := "[" + strings.Join(times, ",") + `,"",1,true,null,{"a":1},[2],` + strings.Join(times, ",") + "]"
	agreeAs[[]time.Time](t, list)
	agreeAs[[]*time.Time](t, list)

	// Each call of encoding/json counts toward the Limit.
	doc := array("1", 20_000)
	_, _ = agree(t, Options{}, limited(testLimit), doc, new([]time.Time), new([]time.Time))
}

type unusual struct {
	Before []int
	Keys   map[both]int
	Quoted string `json:",string"`
	Method label
	After  []int
}

func TestUnusualFieldsLeaveTheRestInTheArena(t *testing.T) {
	a := arena.NewArena()
	list := array("1", 2000)
	doc := `{"Before":` + list + `,"Keys":{"a":1},"Quoted":"\"a\\tb\"","Method":"m","After":` + list + "}"
	var got unusual
	if how, err := agree(t, Options{}, a, doc, &got, new(unusual)); how != delegated || err != nil {
		t.Fatalf("%s, error %v", how, err)
	}
	if !inArena(a, got.Before) || !inArena(a, got.After) || inArena(a, make([]int, 1)) {
		t.Error("the slices are not in the arena")
	}
}

func TestTagOptionsOfV2AreDelegatedNarrowly(t *testing.T) {
	type tagged struct {
		Strict int            `json:"strict,case:strict"`
		Rest   map[string]any `json:",embed"`
		List   []int
	}
	if how := agreeAs[tagged](t, `{"strict":1,"List":[1]}`); how != direct {
		t.Errorf("exact names were %s", how)
	}
	if how := agreeAs[tagged](t, `{"STRICT":1,"other":[2],"List":[1]}`); fields.OnV2 != (how == delegated) {
		t.Errorf("other names were %s", how)
	}
}
