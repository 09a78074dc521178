package arenajson

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/quarry/quarry/arena"
)

type (
	invoice[T any] struct {
		Lines []*invoiceLine `json:"lines"`
		Note  *struct{ Words []T }
		Stamp
	}
	invoiceLine struct{ Tags []int }
	Stamp       struct{ Seals map[string][]int }
)

//go:noinline
func serveInvoice(t *testing.T, p *arena.Pool, keep func(*invoice[string]) any) any {
	loan := p.Lend(context.Background(), time.Monday, false)
	defer loan.End(true)
	v := new(invoice[string])
	mustDecode(t, Options{}, arena.FromContext(loan), `{"lines":[{"Tags":[1]},{"Tags":[2]}],"Note":{"Words":["a"]},"Seals":{"a":[1]}}`, v)
	return keep(v)
}

func TestAnEscapeNamesTheFieldThatIsKept(t *testing.T) {
	for want, keep := range map[string]func(*invoice[string]) any{
		"invoice.Lines":    func(v *invoice[string]) any { return v.Lines[1] },
		"invoiceLine.Tags": func(v *invoice[string]) any { return v.Lines[1].Tags },
		"Words":            func(v *invoice[string]) any { return v.Note.Words },
		"Stamp.Seals":      func(v *invoice[string]) any { return v.Seals },
	} {
		for _, checked := range []bool{false, true} {
			reports := make(chan arena.Escape, 10)
			p := &arena.Pool{Options: arena.Options{Checked: checked}, CheckOneIn: 1, OnEscape: func(e arena.Escape) { reports <- e }}
			kept := serveInvoice(t, p, keep)
			for deadline := time.Now().Add(time.Minute); len(reports) == 0; runtime.GC() {
				if time.Now().After(deadline) {
					t.Fatalf("%s, checked %t: no report", want, checked)
				}
			}
			if e := <-reports; e.Field != want {
				t.Errorf("checked %t: got %v, want the field %s", checked, e, want)
			}
			runtime.KeepAlive(kept)
		}
	}
}
