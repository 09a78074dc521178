package cacheload

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func read(t *testing.T, text string) (*Sizes, error) {
	path := filepath.Join(t.TempDir(), "sizes.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadSizes(path)
}

func TestSizesFollowTheirWeights(t *testing.T) {
	s, err := read(t, `{"valSizeRange": [5, 10, 20, 30], "valSizeRangeProbability": [0, 3, 0, 1]}`)
	if err != nil {
		t.Fatal(err)
	}
	count := map[int]float64{}
	for key := range uint64(4000) {
		count[s.Of(key)]++
	}
	if len(count) != 2 || math.Abs(count[10]-3000) > 10 || math.Abs(count[30]-1000) > 10 || s.mean != 15 {
		t.Errorf("got %v, with mean %v", count, s.mean)
	}
}

func TestOnlyTheRatiosOfWeightsMatter(t *testing.T) {
	for _, weights := range []string{"3, 1", "0.75, 0.25", "3.0, 1e0", "12884901888, 4294967296", "1.5e308, 0.5e308", "3e-300, 1e-300"} {
		s, err := read(t, `{"valSizeRange": [10, 30], "valSizeRangeProbability": [`+weights+`]}`)
		if err != nil {
			t.Fatal(err)
		}
		unscaled := Sizes{sizes: []int{10, 30}, cumulative: []uint64{3, 4}}
		for key := range uint64(4000) {
			if got, want := s.Of(key), unscaled.Of(key); got != want {
				t.Fatalf("%s: key %d has size %d, want %d", weights, key, got, want)
			}
		}
		if math.Abs(s.mean-15) > 1e-9 {
			t.Errorf("%s: the mean is %v, want 15", weights, s.mean)
		}
	}
}

func TestSizesSurviveJSON(t *testing.T) {
	s, err := read(t, `{"valSizeRange": [10, 30], "valSizeRangeProbability": [0.1, 0.7]}`)
	if err != nil {
		t.Fatal(err)
	}
	want := []*Sizes{s, Spread(8, 800)}
	var got []*Sizes
	text, err := json.Marshal(want)
	if err = errors.Join(err, json.Unmarshal(text, &got)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestBadSizesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{`:                       "unexpected end of JSON input",
		`{}`:                      "no sizes",
		`null`:                    "no sizes",
		`[1]`:                     "array",
		`{"valSizeRange": [1.5]}`: "number 1.5",
		`{"valSizeRange": [1]}`:   "differ in length",
		`{"valSizeRange": [0], "valSizeRangeProbability": [1]}`:   "size 0 in valSizeRange",
		`{"valSizeRange": [1], "valSizeRangeProbability": [-1]}`:  "weight -1 in valSizeRangeProbability",
		`{"valSizeRange": [1], "valSizeRangeProbability": [0]}`:   "every weight in valSizeRangeProbability is 0",
		`{"valSizeRange": [1], "valSizeRangeProbability": ["1"]}`: "string",
	} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestZipfFollowsItsPowerLaw(t *testing.T) {
	const n, draws = 100_000, 200_000
	for _, skew := range []float64{0.7, 1, 1.2} {
		z, rng := NewZipf(n, skew), rand.New(rand.NewPCG(1, 1))
		var near, far float64
		for range draws {
			switch rank := z.Rank(rng); {
			case rank < 0 || rank >= n:
				t.Fatalf("skew %v: rank %d", skew, rank)
			case rank >= 100 && rank < 200:
				near++
			case rank >= 10_000 && rank < 20_000:
				far++
			}
		}
		// The far ranks are 100 times as many, and each is 100^skew times as rare.
		if want := math.Pow(100, 1-skew); math.Abs(far/near/want-1) > 0.1 {
			t.Errorf("skew %v: far ranks are %v times as common as near ones, want %v", skew, far/near, want)
		}
	}
}
