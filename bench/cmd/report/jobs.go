package main

// jobs lists the performance page in order. Under -short, the GC's trees are smaller.
func jobs(short bool) []job {
	largestTree := "512MiB"
	if short {
		largestTree = "8MiB"
	}
	return []job{{
		"Serving JSON",
		`The server's CPU time for a request of 10 KB. *One line* is ´arenajson.NewDecoder(nil, …)´, which promises nothing. *Reuse*
selects the route in ´arenahttp´. *std* is ´json.NewDecoder´, and *std-tuned* is ´json.Unmarshal´ from a pooled buffer.`,
		"std,std-tuned,std-tuned-gogc400",
		[]jobRow{
			{"a brief answer: one line", "server", "HTTP", "10KB", "cpu-ns/req", "one-line"},
			{"a brief answer: reuse", "server", "HTTP", "10KB", "cpu-ns/req", "selected"},
			{"its p99 latency: one line", "server", "HTTP", "10KB", "p99-ns", "one-line"},
			{"its p99 latency: reuse", "server", "HTTP", "10KB", "p99-ns", "selected"},
			{"gin, with validation and a reply of 10 KB: one line", "server", "HTTP", "gin", "cpu-ns/req", "one-line"},
			{"gin, with validation and a reply of 10 KB: reuse", "server", "HTTP", "gin", "cpu-ns/req", "selected"},
			{"an empty request under ´Handler´, not selected", "server", "HTTP", "empty", "cpu-ns/req", "default"},
		},
	}, {
		"Decoding JSON",
		`´arenajson´: CPU time with the GC's, as geometric means. A nil arena promises nothing, and *reuse* has a ´Reset´ after each value.`,
		"encoding-json,encoding-json-gogc400,encoding-json@" + olderRelease + ",goccy,sonic",
		[]jobRow{
			{"documents into structs: nil arena", "decode", "DecodeStruct", "*", "cpu-ns/op", "arenajson-nil"},
			{"documents into structs: reuse", "decode", "DecodeStruct", "*", "cpu-ns/op", "arenajson"},
			{"documents into structs: reuse, with ´ArenaStrings´", "decode", "DecodeStruct", "*", "cpu-ns/op", "arenajson-strings"},
			{"documents into ´any´: nil arena", "decode", "DecodeAny", "*", "cpu-ns/op", "arenajson-nil"},
			{"documents into ´any´: reuse", "decode", "DecodeAny", "*", "cpu-ns/op", "arenajson"},
			{"request bodies: nil arena", "decode", "DecodeRequest", "*", "cpu-ns/op", "arenajson-nil"},
			{"request bodies: reuse", "decode", "DecodeRequest", "*", "cpu-ns/op", "arenajson"},
			{"GitHub's and Kubernetes' types: nil arena", "api", "DecodeAPI", "*", "cpu-ns/op", "arenajson-nil"},
			{"GitHub's and Kubernetes' types: reuse", "api", "DecodeAPI", "*", "cpu-ns/op", "arenajson"},
			{"JSON lines through a ´Decoder´: nil arena", "stream", "DecodeLines", "*", "cpu-ns/op", "arenajson-nil"},
			{"JSON lines through a ´Decoder´: reuse", "stream", "DecodeLines", "*", "cpu-ns/op", "arenajson"},
		},
	}, {
		"Decoding protobuf",
		`´arenapb´: CPU time with the GC's, as geometric means over real messages. *proto* is ´proto.Unmarshal´. vtprotobuf has
its pools, which reuse memory too, and hyperpb a profile; hyperpb's messages are read-only.`,
		"proto,proto-gogc400,vtprotobuf,hyperpb",
		[]jobRow{
			{"decoding: nil arena", "protobuf", "ProtobufDecode", "*", "cpu-ns/op", "nil-arena"},
			{"decoding: reuse", "protobuf", "ProtobufDecode", "*", "cpu-ns/op", "arenapb"},
			{"decoding: reuse, with ´ArenaStrings´", "protobuf", "ProtobufDecode", "*", "cpu-ns/op", "arena-strings"},
			{"decoding, then reading every field: nil arena", "protobuf", "ProtobufRead", "*", "cpu-ns/op", "nil-arena"},
			{"decoding, then reading every field: reuse", "protobuf", "ProtobufRead", "*", "cpu-ns/op", "arenapb"},
		},
	}, {
		"Serving gRPC",
		`The CPU time that a receiver of OTLP traces takes for a message, with ´arenagrpc´. ´Wrap´ alone promises nothing, and *reuse*
selects the method, which pays from the size at which its row is ahead. *stock* is gRPC-Go as it comes.`,
		"stock,stock-gogc400,vtprotobuf",
		[]jobRow{
			{"empty unary calls: ´Wrap´ alone", "grpc", "GRPCUnary", "empty", "cpu-ns/req", "default"},
			{"empty unary calls: reuse", "grpc", "GRPCUnary", "empty", "cpu-ns/req", "selected"},
			{"unary calls of 1 KB: ´Wrap´ alone", "grpc", "GRPCUnary", "1KB", "cpu-ns/req", "default"},
			{"unary calls of 1 KB: reuse", "grpc", "GRPCUnary", "1KB", "cpu-ns/req", "selected"},
			{"unary calls of 4 KB: ´Wrap´ alone", "grpc", "GRPCUnary", "4KB", "cpu-ns/req", "default"},
			{"unary calls of 4 KB: reuse", "grpc", "GRPCUnary", "4KB", "cpu-ns/req", "selected"},
			{"unary calls of 25 KB: ´Wrap´ alone", "grpc", "GRPCUnary", "25KB", "cpu-ns/req", "default"},
			{"unary calls of 25 KB: reuse", "grpc", "GRPCUnary", "25KB", "cpu-ns/req", "selected"},
			{"unary calls of 290 KB: ´Wrap´ alone", "grpc", "GRPCUnary", "290KB", "cpu-ns/req", "default"},
			{"unary calls of 290 KB: reuse", "grpc", "GRPCUnary", "290KB", "cpu-ns/req", "selected"},
			{"streams of 4 KB messages: ´Wrap´ alone", "grpc", "GRPCStream", "4KB", "cpu-ns/req", "default"},
			{"streams of 4 KB messages: reuse", "grpc", "GRPCStream", "4KB", "cpu-ns/req", "selected"},
		},
	}, {
		"Allocating in an arena",
		"Time in package ´arena´, with zeroing and ´Reset´. *heap* is the same code with ´new´. Most of the gain comes from reuse.",
		"heap,heap-gogc400",
		[]jobRow{
			{"values of 8 and 16 bytes, in a reused arena", "arena-small", "Reused", "8B,16B,node", "ns/alloc", "arena"},
			{"the same in a fresh arena", "arena-small", "Fresh", "8B,16B,node", "ns/alloc", "arena"},
			{"20 values in an arena from a pool", "arena-short", "Pool", "20nodes", "ns/op", "arena"},
			{"20 values in an arena that is used once", "arena-short", "UsedOnce", "20", "ns/op", "arena"},
			{"a JSON parser of one's own", "json", "JSON", "*", "ns/op", "arena"},
			{"binary-trees", "arena-trees", "BinaryTrees", "*", "ns/op", "arena"},
		},
	}, {
		"Keeping a large structure",
		"One GC cycle while a tree of " + largestTree + " is live. GOGC=400 makes cycles rarer, and no shorter.",
		"heap",
		[]jobRow{
			{"in an arena", "gc-cycle", "GCCycle", largestTree, "ns/op", "arena"},
			{"in an untraced arena", "gc-cycle", "GCCycle", largestTree, "ns/op", "untraced"},
		},
	}, {
		"Caching",
		`´offcache´ at 256 MiB, beside rivals with their best settings. Small values have 100 bytes or the sizes of a production
key-value cache, as a geometric mean. Large ones have the sizes of a CDN's, 33 KB on average.`,
		caches,
		[]jobRow{
			{"small values: ´Get´", "offcache", "Offcache", "100B,kvcache_reg", "get-ns", "offcache"},
			{"small values: ´Set´ when full", "offcache", "Offcache", "100B,kvcache_reg", "set-ns", "offcache"},
			{"small values: RSS for a stored byte", "offcache", "Offcache", "100B,kvcache_reg", "rss/byte", "offcache"},
			{"large values: ´Get´", "offcache", "Offcache", "cdn", "get-ns", "offcache"},
			{"large values: ´Set´ when full", "offcache", "Offcache", "cdn", "set-ns", "offcache"},
			{"large values: ´Get´ once the cache has aged", "offcache-aged", "OffcacheAged", "*", "get-ns", "offcache"},
			{"large values: RSS for a stored byte", "offcache", "Offcache", "cdn", "rss/byte", "offcache"},
			{"key-value cache: hits at equal RSS", "hits", "OffcacheHits", "kvcache_reg", "hit-%", "offcache"},
		},
	}, {
		"Indexing many keys",
		"´offmap´ beside the builtin map, whose ´Get´ and GC cycle take no less time with GOGC=400.",
		"builtin,builtin-gogc400",
		[]jobRow{
			{"5 million strings: ´Set´", "offmap", "MapSet", "string-5M", "ns/op", "offmap"},
			{"5 million strings: ´Get´", "offmap", "MapGet", "string-5M", "ns/op", "offmap"},
			{"5 million strings: memory", "offmap", "MapGC", "string-5M", "B/entry", "offmap"},
			{"5 million strings: a GC cycle", "offmap", "MapGC", "string-5M", "ns/op", "offmap"},
			{"2.8 million strings: a loop over all", "offmap", "MapScan", "string-2.8M", "ns/op", "offmap"},
			{"10,000 strings: ´Set´", "offmap", "MapSet", "string-10k", "ns/op", "offmap"},
			{"10,000 strings: ´Get´", "offmap", "MapGet", "string-10k", "ns/op", "offmap"},
		},
	}, {
		"Allocating and freeing blocks",
		`Every allocation and free of five real programs, zeroed, as geometric means. *modernc* (modernc.org/memory) has no lock, and
*mcache* is a ´sync.Pool´ for each size. *-c* is the same loop written in C, and *-cgo* calls C from Go.`,
		"make,make-gogc400,mcache,modernc,mimalloc-cgo,mimalloc-c",
		[]jobRow{
			{"´offheap´: time", "traces", "Trace", "* fill=zeroed", "ns/op", "offheap"},
			{"an ´offheap.Local´: time", "traces", "Trace", "* fill=zeroed", "ns/op", "offheap-local"},
			{"´tlsf´: time", "traces", "Trace", "* fill=zeroed", "ns/op", "tlsf"},
			{"´offheap´: peak RSS", "footprint", "Resident", "*", "peak-B", "offheap"},
			{"´tlsf´: peak RSS", "footprint", "Resident", "*", "peak-B", "tlsf"},
		},
	}, {
		"Building Arrow arrays",
		"Time with ´arrowalloc´ on ´offheap´, beside Arrow's own Go allocator.",
		"arrow-go,arrow-go-gogc400",
		[]jobRow{
			{"building 100,000 rows", "arrow", "Arrow", "build-100k-rows", "ns/op", "offheap"},
			{"writing and reading them as IPC", "arrow", "Arrow", "ipc-100k-rows", "ns/op", "offheap"},
			{"computing on them", "arrow", "Arrow", "compute-100k-rows", "ns/op", "offheap"},
		},
	}}
}
