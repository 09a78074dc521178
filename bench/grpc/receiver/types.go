package main

// The benchmark builds this file with the import changed to a copy of the same
// types that has vtprotobuf's methods too.
import tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

// traces has the wire format of OTLP's ExportTraceServiceRequest.
type traces = tracepb.TracesData
