package arenagrpc_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"go.opentelemetry.io/otel/metric/noop"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/stats/opentelemetry"

	"github.com/quarry/quarry/arenagrpc"
)

func TestOtelgrpcRecordsEachCall(t *testing.T) {
	spans := tracetest.NewSpanRecorder()
	otel := grpc.StatsHandler(otelgrpc.NewServerHandler(otelgrpc.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)))))
	for _, opts := range [][]grpc.ServerOption{{otel, arenagrpc.ServerOption()}, {arenagrpc.ServerOption(), otel}} {
		spans.Reset()
		hadSpan := make(chan bool, 1)
		s := wrap(t, &service{duplex: echoStream, unary: func(ctx context.Context, r *request) (*reply, error) {
			hadSpan <- trace.SpanContextFromContext(ctx).IsValid()
			return echo(ctx, r)
		}}, options(), opts...)
		s.wantEcho(t, "mine")
		if !latestOutcome.Load() || !<-hadSpan {
			t.Error("the arena was not put back, or the handler had no span")
		}
		_, _ = s.call(t, tooLarge()) // its span has the status
		wantCode(t, s.converse(t, s.FullDuplexCall, "a", "b"), codes.OK)

		var got []string
		for _, span := range spans.Ended() {
			for _, a := range span.Attributes() {
				if strings.HasSuffix(string(a.Key), "status_code") {
					got = append(got, strings.TrimPrefix(span.Name(), "grpc.testing.TestService/")+" "+a.Value.AsString())
				}
			}
		}
		if want := []string{"UnaryCall OK", "UnaryCall RESOURCE_EXHAUSTED", "FullDuplexCall OK"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestStreamsHaveTheLimitUnderGRPCsOpenTelemetry(t *testing.T) {
	otel := opentelemetry.ServerOption(opentelemetry.Options{MetricsOptions: opentelemetry.MetricsOptions{MeterProvider: noop.NewMeterProvider()}})
	check := func(svc any, ss grpc.ServerStream, _ *grpc.StreamServerInfo, h grpc.StreamHandler) error {
		return h(svc, checkingStream{ss})
	}
	for _, opts := range [][]grpc.ServerOption{{otel}, {otel, grpc.ChainStreamInterceptor(arenagrpc.StreamInterceptor(), check)}} {
		s := serve(t, &service{duplex: echoStream}, opts...)
		wantCode(t, s.converse(t, s.FullDuplexCall, "a", tooLarge()), codes.ResourceExhausted)
	}
}
