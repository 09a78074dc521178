package main

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/apipb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/quarry/quarry/arenahttp"
	"github.com/quarry/quarry/recipes/internal/recipetest"
)

func start(t *testing.T, o arenahttp.Options, options ...connecthttp.Option) *connect.Client {
	server := httptest.NewServer(newHandler(o))
	t.Cleanup(server.Close)
	return connect.NewClient(connecthttp.NewTransport(server.Client(), server.URL, options...))
}

func api(name string, methods int) *apipb.Api {
	return &apipb.Api{Name: name, Methods: slices.Repeat([]*apipb.Method{{Name: name}}, methods)}
}

// exercise stores an API, has others counted, and gets the first back.
func exercise(t *testing.T, client *connect.Client, counts int) {
	old := new(apipb.Api)
	if err := client.CallUnary(t.Context(), storeSpec, api("kept", 3), old); err != nil {
		t.Fatal(err)
	}
	for n := range counts {
		var got wrapperspb.Int64Value
		if err := client.CallUnary(t.Context(), countSpec, api("other", n+1), &got); err != nil || got.Value != int64(n+1) {
			t.Fatalf("got %d, %v; want %d", got.Value, err, n+1)
		}
	}
	if err := client.CallUnary(t.Context(), storeSpec, api("kept", 1), old); err != nil || !proto.Equal(old, api("kept", 3)) {
		t.Errorf("got %v, %v", old, err)
	}
}

func TestOnlyCountIsReused(t *testing.T) {
	for _, sending := range [][]connecthttp.Option{nil, {connecthttp.WithProtoJSON()}} {
		o := options()
		reused := recipetest.CountReuse(&o)
		if exercise(t, start(t, o, sending...), 20); reused.Load() != 20 {
			t.Errorf("%d arenas were reused, want 20", reused.Load())
		}
	}
}

func TestWatchingTellsTheProceduresApart(t *testing.T) {
	o := options()
	watch := recipetest.NewWatch(o.Pool)
	exercise(t, start(t, o), 20)
	watch.WantClean(t, "POST "+countSpec.Procedure, 20)
	watch.WantKept(t, "POST "+storeSpec.Procedure, "Api.Methods")
}

func TestSelectingTheWrongProcedureIsReported(t *testing.T) {
	o := options()
	o.Reuse = func(*http.Request) bool { return true }
	watch := recipetest.NewWatch(o.Pool)
	if err := start(t, o).CallUnary(t.Context(), storeSpec, api("kept", 3), new(apipb.Api)); err != nil {
		t.Fatal(err)
	}
	watch.WantKept(t, "POST "+storeSpec.Procedure, "Api.Methods")
}

func TestTheLimitBoundsARequestAndNotAStream(t *testing.T) {
	const parts, methods = 20, 1000
	client, total := start(t, options()), new(wrapperspb.Int64Value)
	if err := client.CallUnary(t.Context(), countSpec, api("", parts*methods), total); connect.CodeOf(err) != connect.CodeResourceExhausted {
		t.Errorf("got %v", err)
	}
	stream, err := client.CallClientStream(t.Context(), countAllSpec)
	for i := 0; i < parts && err == nil; i++ {
		err = stream.Send(api("", methods))
	}
	if err != nil {
		t.Fatal(err)
	}
	if err := cmp.Or(stream.CloseSend(), stream.Receive(total)); err != nil || total.Value != parts*methods {
		t.Errorf("got %d, %v", total.Value, err)
	}
}
