// Package grpcbench sends real OTLP traces to the gRPC server in ./receiver, by the
// method of package loadtest. The server reads every span, and answers with a
// checksum that the client checks.
//
// In BenchmarkGRPCUnary a request is one call, and eight are in flight. In
// BenchmarkGRPCStream it is one message on one of eight client streams, each of
// which is answered once, at the end of a turn. Both are named case=SIZE/impl=...,
// where impl is one of:
//
//	stock              gRPC-Go as it comes
//	stock-gogc400      the same with GOGC=400
//	default            arenagrpc.Wrap, with no options and no ServerOption
//	limit              the pool has a Limit
//	watched            the pool watches one call in 1,000
//	selected           every call and stream is selected for reuse
//	selected-watched   both
//	vtprotobuf         UnmarshalVT from a pooled buffer, with a pool for every type,
//	                   the request included; it checks no UTF-8
//
// The messages of 4 and 290 KB are whole files, and the others are cut from the
// larger. The client shares the cores, so it does little: it sends fixed bytes.
//
// vtprotobuf needs code of its own beside the message types. So the receiver is
// built with a generated copy of OTLP's types, which every impl then uses.
package grpcbench
