// Package protobufbench times arenapb and its rivals on real messages.
//
// BenchmarkProtobufDecode only decodes. BenchmarkProtobufRead then reads every
// field once, and each element of every list and map. Both are named
// case=FILE/impl=..., where impl is one of:
//
//	arenapb         a reused arena, with stable strings; Reset is timed
//	arena-strings   the same with Options.ArenaStrings
//	nil-arena       arenapb on the heap
//	freed-arena     one arena, with Free in place of Reset
//	proto           proto.Unmarshal
//	proto-gogc400   the same with GOGC=400
//	vtprotobuf      UnmarshalVT with a pool for every type; it checks no UTF-8
//	hyperpb         compiled with a profile of the input, in a reused Shared;
//	                its messages are read-only, and are read through protoreflect
//
// The benchmarks of cases_test.go also have on-heap: Options.OnHeap, with a new
// arena for each message, which has a Limit.
//
// None keeps a reference to its input. The metric cpu-ns/op is the CPU time of
// the whole process, so it counts the GC's work on other cores.
//
// The message types, vtprotobuf's code for them and the code that reads their
// fields are generated from the schemas in the data folder. So the test binary
// first builds a second one that includes them, and runs that with the same
// flags. To keep the second binary, set PROTOBUF_BENCH_BINARY to a path for it.
package protobufbench
