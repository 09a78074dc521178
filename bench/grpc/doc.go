// Package grpcbench sends real OTLP traces to a gRPC server, which runs in a
// process of its own on loopback. The server is the program in ./receiver. It
// reads every span, and answers with a checksum that the client checks.
//
// In BenchmarkGRPCUnary an operation is one call, and eight are in flight. In
// BenchmarkGRPCStream it is one message on one of eight client streams, each of
// which is answered once, at its end. Both are named case=FILE/impl=..., where
// impl is one of:
//
//	arenagrpc       Wrap and ServerOption, with the stream selected
//	stock           gRPC-Go as it comes
//	stock-gogc400   the same with GOGC=400
//	vtprotobuf      UnmarshalVT from a pooled buffer, with a pool for every type,
//	                the request included; it checks no UTF-8
//
// The metrics cpu-ns/op, allocs/req and GCs/kreq are the server's alone, and its
// CPU time includes the GC's and the kernel's. The client shares the machine, so
// it does little: it sends fixed bytes.
//
// vtprotobuf needs code of its own beside the message types. So the receiver is
// built with a generated copy of OTLP's types, which every impl then uses.
package grpcbench
