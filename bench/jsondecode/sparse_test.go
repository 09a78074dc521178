package jsondecode

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"
)

// These types want two fields of a document, or of each of its records.
type (
	searchSummary struct {
		Metadata struct {
			Count int    `json:"count"`
			Query string `json:"query"`
		} `json:"search_metadata"`
	}
	tweetTexts struct {
		Statuses []struct {
			ID   int64  `json:"id"`
			Text string `json:"text"`
		} `json:"statuses"`
	}
	performanceTimes struct {
		Performances []struct {
			ID    int64 `json:"id"`
			Start int64 `json:"start"`
		} `json:"performances"`
	}
	bundleKind struct {
		ResourceType string `json:"resourceType"`
		Type         string `json:"type"`
	}
	sourceRoot struct {
		Username string `json:"username"`
		Tree     struct {
			Name string `json:"name"`
		} `json:"tree"`
	}
)

func sparse() []workload {
	tweets := file[tweetTexts]("twitter_status")
	tweets.name = "twitter_status-each"
	list := []workload{file[searchSummary]("twitter_status"), compacted(file[searchSummary]("twitter_status")), tweets}
	if !testing.Short() {
		list = append(list, file[performanceTimes]("citm_catalog"), file[sourceRoot]("golang_source"),
			file[bundleKind]("synthea_fhir"), compacted(file[bundleKind]("synthea_fhir")))
	}
	return list
}

// compacted returns w without its white space, as a server would send it.
func compacted(w workload) workload {
	return workload{w.name + "-compact", w.typ, func(tb testing.TB) [][]byte {
		var out bytes.Buffer
		if err := json.Compact(&out, w.load(tb)[0]); err != nil {
			tb.Fatal(err)
		}
		return [][]byte{out.Bytes()}
	}}
}

// BenchmarkDecodeSparse decodes two fields of a large document, so it times
// skipping. In twitter_status-each and citm_catalog they are two of each record.
// goccy does not check the syntax of what it skips. See the package comment for
// impl and the metrics.
func BenchmarkDecodeSparse(b *testing.B) { run(b, sparse()) }

func TestRivalsFindTheSameFields(t *testing.T) {
	for _, w := range sparse() {
		input, want := w.load(t)[0], reflect.New(w.typ)
		if err := json.Unmarshal(input, want.Interface()); err != nil || want.Elem().IsZero() {
			t.Fatalf("%s: found no field; error %v", w.name, err)
		}
		for _, im := range impls() {
			got := reflect.New(w.typ).Interface()
			if err := im.unmarshal(im.newArena(), input, got); err != nil || !reflect.DeepEqual(got, want.Interface()) {
				t.Errorf("%s: %s decodes another %v; error %v", w.name, im.name, w.typ, err)
			}
		}
	}
}
