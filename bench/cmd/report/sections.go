package main

const (
	arenas      = "heap,heap@gogc400,arena,untraced,experiment,classic"
	arenaRivals = "heap,heap-gogc400,experiment,classic,syncpool,slab,memslab"
	mallocs     = "glibc-cgo,jemalloc-cgo,mimalloc-cgo,glibc-c,jemalloc-c,mimalloc-c"
	caches      = "freecache,fastcache,bigcache,otter"
	serverUnits = "cpu-ns/req,p99-ns,allocs/req,GCs/kreq,peak-RSS-MiB"
	shiftUnits  = "ns/op,hit-ratio,rss/limit,fill-*,rss-left-MiB,gc-*"
)

// sections lists RESULTS.md in order. Benchtimes and rounds are chosen so that all
// but the extra ones take under 25 minutes on two cores.
var sections = []section{{
	name: "decode", title: "JSON into Go values",
	text: `Public documents into structs and into ´any´, and generated request bodies and API types. *-strings* has ´ArenaStrings´,
*-freed* calls ´Free´ in place of ´Reset´, and *-nil* has no arena. *sonic* is in its std-compatible mode. CPU time includes the GC's and ´Reset´.`,
	runs: []run{{"jsondecode", "DecodeStruct,DecodeAny,DecodeRequest/case=*/impl=*,encoding-json@older", "80ms", 5}},
	ours: "arenajson", rivals: "encoding-json,encoding-json-gogc400,goccy,sonic", units: "cpu-ns/op", means: true,
	ratios: "goccy or sonic ÷ arenajson,encoding-json ÷ arenajson-strings,goccy or sonic ÷ arenajson-strings,arenajson-nil ÷ arenajson-freed",
}, {
	name: "api", title: "JSON into large API types",
	text: `go-github's events from sample webhook payloads, Kubernetes' own test Pod, and generated lists of ten pods. Times and
quantities have their own ´UnmarshalJSON´.`,
	runs: []run{{"jsonapi", "DecodeAPI/case=*/impl=arenajson,arenajson-nil,encoding-json,goccy,sonic", "100ms", 5}},
	ours: "arenajson", rivals: "encoding-json,goccy,sonic", units: "cpu-ns/op", means: true,
	ratios: "encoding-json ÷ arenajson-nil",
}, {
	name: "keys", title: "JSON keys that cannot be guessed",
	text: `A struct of 300 fields, with its keys in random order, or with keys that are unknown and not ASCII.`,
	runs: []run{{"jsondecode", "DecodeKeys/case=*/impl=arenajson,encoding-json", "40ms", 5}},
	ours: "arenajson", rivals: "encoding-json", units: "cpu-ns/op",
}, {
	name: "delegated", title: "JSON that is left to the standard decoder",
	text: `Documents made only of values that need a rare feature, which ´arenajson´ hands to ´encoding/json´.`,
	runs: []run{{"jsondecode", "DecodeDelegated", "40ms", 5}},
	ours: "arenajson", rivals: "encoding-json", units: "cpu-ns/op",
}, {
	name: "stream", title: "JSON streams",
	text: `1 MiB of JSON lines through each package's ´Decoder´, with a ´Reset´ after each line; *account* has lines of about 900 bytes.
*Tokens* reads those with ´Token´. *Body* is a new ´Decoder´ for one value, and *read* is ´UnmarshalRead´.`,
	runs: []run{{"jsondecode", "DecodeLines,DecodeBody,DecodeTokens", "60ms", 5}},
	ours: "arenajson", rivals: "encoding-json,encoding-json-gogc400,goccy,sonic,read", units: "cpu-ns/op", means: true,
	ratios: "encoding-json ÷ arenajson-nil,goccy or sonic ÷ arenajson-nil",
}, {
	name: "sparse", title: "Two fields of a large JSON document",
	text: `The rest is skipped, and goccy does not check its syntax. *-each* and *citm_catalog* take two fields of each record, and
*-compact* has no white space.`,
	runs: []run{{"jsondecode", "DecodeSparse/case=*/impl=arenajson,encoding-json,goccy,sonic", "60ms", 5}},
	ours: "arenajson", rivals: "encoding-json,goccy,sonic", units: "cpu-ns/op", means: true,
}, {
	name: "server", title: "A JSON service",
	text: `*10KB* decodes an order and answers briefly, *gin* validates it and sends it back, and *empty* has no body and no answer.
*std* is ´json.NewDecoder´, and *std-tuned* is ´json.Unmarshal´ from a pooled buffer. *one-line* is ´arenajson´ with a nil arena and
no middleware. *default* adds ´arenahttp.Handler´, *limit* a ´Limit´, and *watched* a ´CheckOneIn´ of 1,000. Only *selected* reuses
memory. The client has half of the cores, and keeps eight requests in flight. CPU, GC and RSS are the server's alone.`,
	runs: []run{{"server", "HTTP", "1x", 7}},
	ours: "selected,one-line,default", rivals: "std,std-tuned,std-tuned-gogc400", units: serverUnits,
	ratios: "std ÷ one-line,std ÷ default,limit ÷ default,watched ÷ default",
}, {
	name: "protobuf", title: "Protobuf messages",
	text: `*Read* also reads every field once. vtprotobuf has a pool for every type, and checks no UTF-8. hyperpb has a profile of the
input and a reused ´Shared´; its messages are read-only, and are read by reflection. CPU time includes the GC's and ´Reset´.`,
	runs: []run{{"protobuf", "ProtobufDecode,ProtobufRead", "80ms", 5}},
	ours: "arenapb", rivals: "proto,proto-gogc400,vtprotobuf,hyperpb", units: "cpu-ns/op", means: true,
	ratios: "proto ÷ arena-strings,proto ÷ nil-arena,nil-arena ÷ freed-arena",
}, {
	name: "protobuf-heap", title: "Protobuf with extensions, and on the heap",
	text: `*Extensions* is a generated transit feed, with and without one on each trip and stop. *on-heap* has ´OnHeap´, and a new arena
with a ´Limit´ for each message. *Keep* is the heap that one submessage of at most 64 bytes holds, as a mean over 30 of them.`,
	runs: []run{{"protobuf", "ProtobufExtensions,ProtobufHeap", "80ms", 5}, {"protobuf", "ProtobufKeep", "1x", 1}},
	ours: "arenapb,nil-arena", rivals: "proto", units: "cpu-ns/op,allocs/op,B/kept",
}, {
	name: "grpc", title: "A gRPC server",
	text: `A receiver of OTLP traces on loopback, with eight calls or streams in flight. *default* is ´Wrap´ alone, *limit* adds a
´Limit´, and *watched* a ´CheckOneIn´ of 1,000. Only *selected* reuses memory, and it pays from the size at which the ratio beside
*default* passes 1. The figures are the server's alone, for one message, and include the GC and the kernel. vtprotobuf has a pool for
every type, and checks no UTF-8.`,
	runs: []run{{"grpc", "GRPCUnary,GRPCStream", "1x", 7}},
	ours: "selected,default", rivals: "stock,stock-gogc400,vtprotobuf", units: "cpu-ns/req,allocs/req",
	ratios: "stock ÷ default,limit ÷ default,watched ÷ default",
}, {
	name: "arena-small", title: "Small values in an arena",
	text: `Each pass makes 100,000 values, stores each to a global and releases them all; zeroing and ´Reset´ are timed.
*node* has two pointers, and *64types* interleaves 64 types with pointers. *heap* is ´new´, *classic* is the usual untyped
arena that hides pointers from the GC, and *slab* is a hand-written ´&buf[i]´. *memslab* is that with ´i´ in memory: the
limit for an allocator. In *Fresh*, *arena* is a new one for each pass, and *freed* is kept and freed after each.`,
	runs: []run{
		{"arena", "Reused/case=8B,16B,node,64types/impl=" + arenas + ",syncpool,slab,memslab", "20ms", 11},
		{"arena", "Fresh/case=8B,16B,node,64types/impl=" + arenas + ",freed,slab", "40ms", 11},
	},
	ours: "arena", rivals: arenaRivals, units: "ns/alloc", ratios: "arena ÷ memslab,heap ÷ freed",
}, {
	name: "arena-large", title: "Large values in an arena",
	text: `The same for 100,000 values of ´[64]int´ and of ´[1024]int´, and 100 of 1 MiB. Zeroing is most of the cost, so *clear*
shows it alone, in one call. *piecewise* clears the same bytes 1 MiB at a time; from 32 MiB up the runtime bypasses the cache,
which is faster, and so does ´Reset´. The heap reuses each dead value at once, while an arena keeps them all until it is released.`,
	runs: []run{{"arena", "Reused,Fresh/case=512B,8KiB,1MiB/impl=heap,heap@gogc400,arena,experiment,classic,clear,piecewise", "30ms", 3}},
	ours: "arena", rivals: arenaRivals, units: "ns/alloc", ratios: "arena ÷ clear",
}, {
	name: "arena-gc", title: "Allocation while the GC runs",
	text: "The same workloads, beside a goroutine that loops on ´runtime.GC´.",
	runs: []run{{"arena", "ReusedUnderGC,FreshUnderGC/case=8B,16B,node,512B/impl=heap,arena,untraced,experiment,classic", "30ms", 5}},
	ours: "arena", rivals: arenaRivals, units: "ns/alloc",
}, {
	name: "arena-short", title: "Short-lived arenas and pools",
	text: `*arena* is a new one for each use, except in *Pool* and *Buffers*, and *freed* is kept and freed after each. The cases of *UsedOnce* are
numbers of nodes, and those of *ThirtyTypesOnce* are values of each type. ´sync.Pool´ does not zero its buffers.`,
	runs: []run{{"arena", "UsedOnce,ThirtyTypesOnce,Pool,Buffers/case=*/impl=heap,heap@gogc400,arena,freed,syncpool", "30ms", 7}},
	ours: "arena", rivals: arenaRivals, units: "ns/op,allocs/op", ratios: "heap ÷ freed",
}, {
	name: "arena-map", title: "Maps in an arena",
	text: `Setting and getting 1,000 keys, and draining 100,000. The builtin map grows from empty as the arena's does (*heap*), is made
at its final size (*presized*), or is kept between uses and emptied with ´clear´ (*cleared*).`,
	runs: []run{{"arena", "Map", "20ms", 9}, {"arena", "MapDrain", "1x", 3}},
	ours: "arena", rivals: "heap,presized,cleared", units: "ns/op",
}, {
	name: "arena-calls", title: "Other calls of an arena",
	text: "Stable strings, run-time types, forks, ´Detach´ beside building the same list on the heap, and an arena that a pool watches.",
	runs: []run{{"arena", "String,RunTimeType,Fork", "30ms", 9}, {"arena", "Detach,WatchedFill", "100ms", 3}},
	ours: "arena", units: "ns/alloc,B/op", ratios: "heap ÷ stable",
}, {
	name: "arena-compile", title: "The cost to a build",
	text: "Compiling a package with 300 call sites, and what they add to the binary. *heap* has the builtins.",
	runs: []run{{"arena", "Compile", "1x", 3}},
	ours: "arena", rivals: "heap", units: "cpu-ns/op,binary-B",
}, {
	name: "arena-trees", title: "Binary trees",
	text: "The Benchmarks Game's binary-trees, on one goroutine.",
	runs: []run{{"arena", "BinaryTrees/case=*/impl=" + arenas + ",memslab", "1x", 3}},
	ours: "arena", rivals: arenaRivals, units: "ns/op", ratios: "arena ÷ memslab",
}, {
	name: "gc-cycle", title: "The cost of a GC cycle",
	text: "One full collection while a tree of two-pointer nodes is live.",
	runs: []run{{"arena", "GCCycle/case=*/impl=heap,arena,untraced,experiment", "20ms", 3}},
	ours: "untraced", rivals: "heap,experiment", ratios: "heap ÷ arena",
	charts: []chart{{"gc-cycle", "One GC cycle, by the size of the live nodes", "GCCycle", "*", "ns/op", "heap,arena,untraced,experiment", true}},
}, {
	name: "json", title: "A parser of its own",
	text: `The parser of ´examples/jsontree´ in a reused arena and on the heap, and ´encoding/json´ into ´any´. *fastjson* reuses
its parser, and puts off validation, unescaping and numbers; *fastjson-full* is made to do them.`,
	runs: []run{{"json", "JSON/case=*/impl=*,heap@gogc400", "30ms", 5}},
	ours: "arena", rivals: "heap,heap-gogc400,fastjson,fastjson-full", units: "ns/op,allocs/op", means: true,
}, {
	name: "offcache", title: "Caches of 256 MiB",
	text: `Keys have 16 bytes. Values have 100, or the sizes of two production caches. *rss/byte* is peak RSS over the bytes of values
that can be read back. freecache refuses values over 256 KiB, so it copies less than the others.`,
	runs: []run{{"offcache", "Offcache", "1x", 3}},
	ours: "offcache", rivals: caches, units: "get-ns,set-ns,*-parallel-ns,get-cpu-ns,set-cpu-ns,rss/*,overhead-B/entry",
}, {
	name: "offcache-aged", title: "Aged caches, and a hot key",
	text: `*Aged* has values of 8 to 120 KiB, in a cache of 256 MiB that has turned over 64 times. In *HotKey* all goroutines read one value.`,
	runs: []run{{"offcache", "OffcacheAged/case=*/impl=offcache,freecache", "1x", 3}, {"offcache", "OffcacheHotKey", "50ms", 5}},
	ours: "offcache", rivals: caches, units: "ns/op,get-ns,set-ns,*-parallel-ns",
}, {
	name: "hits", title: "Hit ratios at equal RSS",
	text: `Each cache is set so that it takes about 256 MiB. Requests follow Zipf's law with a skew of 0.9, over eight times the keys
that fit, with and without scans, and a miss sets the key. freecache refuses values over 256 KiB, and so has more room for small ones.`,
	runs: []run{{"offcache", "OffcacheHits/case=kvcache_reg", "1x", 1}},
	ours: "offcache", rivals: caches,
}, {
	name: "offmap", title: "Large maps",
	text: `´offmap´ on an ´offheap´ heap. A string key has 24 bytes, and each map makes its own copy. *MapSet* fills an empty map.
*MapScan* loops over it and reads no key's bytes, which ´offmap´ copies all the same.
*MapGC* is one GC cycle while the map is live; *none* has no map.`,
	runs: []run{
		{"offmap", "MapGet,MapMiss,MapSet,MapScan,MapGC/case=*-10k/impl=*,builtin@gogc400", "40ms", 5},
		{"offmap", "MapGet,MapSet/case=*-5M/impl=builtin,offmap", "1x", 3},
		{"offmap", "MapSet/case=string-5M/impl=builtin@gogc400", "1x", 3},
		{"offmap", "MapScan/case=string-2.8M", "3x", 3},
		{"offmap", "MapGC/case=string-5M", "20ms", 3},
	},
	ours: "offmap", rivals: "builtin,builtin-gogc400,builtin-presized",
}, {
	name: "size", title: "Cost by size",
	text: `One allocation of bytes and its release, with 64 blocks live and the first and last byte of each written. The arena
is reset every 64 blocks, and the experiment freed once it has 8 MiB. *mcache* is ByteDance's ´sync.Pool´ for each size.`,
	runs: []run{{"alloc", "Size/case=*/fill=*/impl=tlsf,offheap,make,make-gogc400,mcache,arena,experiment", "15ms", 7}},
	ours: "offheap,tlsf", rivals: "make,make-gogc400,mcache",
	charts: []chart{{"size", "Allocating and releasing one zeroed block", "Size", "* fill=zeroed", "ns/op", "tlsf,offheap,make,make-gogc400,arena,experiment", true}},
}, {
	name: "latency", title: "Latency in a fragmented heap",
	text: `One free and one zeroed allocation of 16 to 512 bytes, in a heap with so many free blocks, each between two live ones.
*ns/op* has no clock in the loop. Percentiles come from a million pairs timed one by one. They include reading the clock, which
*timer* shows alone, and whatever else the machine did.`,
	runs: []run{{"alloc", "FreeBlocks/case=1000,1000000", "30ms", 5}},
	ours: "tlsf,offheap", rivals: "make",
	charts: []chart{{"latency", "One free and one allocation, among 1,000,000 free blocks", "FreeBlocks", "1000000 *", "p50-ns,p90-ns,p99-ns,p99.9-ns,p99.99-ns", "tlsf,offheap,make,timer", true}},
}, {
	name: "traces", title: "Time on real programs",
	text: `Every allocation, reallocation and free of five programs, replayed by one goroutine on a warm heap, writing the first
and last byte of each block. *-cgo* crosses into C for each operation, as a Go program must; *-c* is the same loop written in
C, the limit. glibc is told to keep its memory, which is its fastest setting. *modernc* (modernc.org/memory) has no lock,
and nor has *offheap-local*, which is a ´Local´. Quarry's ´Realloc´ zeroes what it adds even where the others need not.`,
	runs: []run{{"alloc", "Trace/case=*/fill=*/impl=tlsf,offheap,offheap-local,make,make-gogc400,mcache,modernc," + mallocs, "20ms", 5}},
	ours: "offheap,offheap-local,tlsf", rivals: "make,make-gogc400,mcache,modernc," + mallocs, means: true,
	ratios: "modernc ÷ offheap-local,offheap ÷ mimalloc-c,make ÷ tlsf,tlsf ÷ glibc-c",
	charts: []chart{{"trace-time", "One operation, zeroed", "Trace", "* fill=zeroed", "ns/op", "tlsf,offheap,make,modernc,mimalloc-cgo,mimalloc-c", false}},
}, {
	name: "footprint", title: "Footprint on real programs",
	text: `*Resident* is how far the peak resident memory of a new process grows when it replays a trace and writes to every page of
every block. *Held* is Quarry's own account: the smallest fixed tlsf heap that the trace fits in, and offheap's ´PeakHeld´ in the
worst of many replays. *live-B* is the trace's peak of live bytes.`,
	runs: []run{{"alloc", "Resident,Held", "1x", 1}},
	ours: "offheap,tlsf", rivals: "make,mcache,modernc,glibc-c,jemalloc-c,mimalloc-c", means: true,
	charts: []chart{{"trace-footprint", "Peak resident memory", "Resident", "*", "peak-B", "tlsf,offheap,make,modernc,glibc-c,mimalloc-c", false}},
}, {
	name: "goroutines", title: "Several goroutines",
	text: `In *Parallel* each goroutine replays a whole trace on one shared heap. In *Handoff* one allocates blocks of 16 to 512 bytes and
another frees them. *Threads* has a goroutine for each thread of a trace, which waits only for the blocks that another hands to it.
A figure is the time that passes, over the operations of all goroutines.`,
	runs: []run{{"alloc", "Parallel,Handoff,Threads", "30ms", 3}},
	ours: "offheap", rivals: "mcache,modernc-mutex," + mallocs, means: true,
}, {
	name: "live", title: "Many live blocks",
	text: `Bursts of 16,384 allocations and frees in a heap that already holds many blocks. The overhead is ´Held´ less ´InUse´:
metadata, caches and free space.`,
	runs: []run{{"alloc", "LiveBlocks", "50ms", 5}},
}, {
	name: "huge-pages", title: "Huge pages", extra: true,
	text: `512 MiB of 64 KiB blocks, written once and then read at random. *offheap-small-pages* runs with transparent huge pages
switched off for the process, and *huge-mapping* is a bare mapping that asks for them: the limit.`,
	runs: []run{{"alloc", "HugePages", "50ms", 3}},
}, {
	name: "budget", title: "The price of a budget",
	text: `An impl names a stack from the top down: *budget-tlsf* is a ´Budget´ on a tlsf heap. A *full* budget holds 95% of its limit,
and has refused once. *LargeAllocPause* is the longest that other goroutines wait while a very large block is zeroed.`,
	runs: []run{{"budget", "BudgetTrace,BudgetParallel,BudgetFull,BudgetGrow,LargeAllocPause", "30ms", 3}},
	ours: "offheap,roomy,tlsf", means: true, ratios: "budget-tlsf ÷ tlsf",
}, {
	name: "limits", title: "A heap at its limits",
	text: `Small blocks in a heap that was filled until it refused, a block that grows 1 MiB at a time, a large buffer in a loop, 200 heaps
shared by 64 Ps, and the peak RSS of a process with each way to share a budget with GOMEMLIMIT.`,
	runs: []run{{"limits", "Full,Grow,BigBuffer", "50ms", 5}, {"limits", "ManyHeaps,MemoryLimit", "1x", 1}},
	ours: "offheap,unlimited", rivals: "make",
}, {
	name: "arrow", title: "Apache Arrow",
	text: `Arrow's own builders, IPC and kernels, on ´arrowalloc´ over each of Quarry's heaps and on Arrow's Go and cgo allocators.
*B/op* is what reaches the Go heap.`,
	runs: []run{{"arrow", "Arrow/case=*/impl=*,arrow-go@gogc400", "50ms", 3}},
	ours: "offheap", rivals: "arrow-go,arrow-go-gogc400,arrow-mallocator", units: "ns/op,B/op",
}, {
	name: "checking", title: "The price of checking",
	text: "´Options.Checked´ in a reused arena, for 1,000 values, and ´checked.Wrap´. These loops only allocate, so no program slows down more.",
	runs: []run{{"arena", "Checked", "30ms", 5}, {"checked", "Checked", "30ms", 5}},
	ours: "arena,bare", units: "ns/op",
}, {
	name: "cache", title: "A cache whose value sizes shift", extra: true,
	text: `´offcache´, and an LRU cache on ´offheap´, with a limit of 2 GiB, while the sizes of values shift from those of one
production cache to another's. Fill is the bytes of values over the limit.`,
	runs: []run{{"cache", "Cache/case=graph-to-cdn/impl=offcache,offheap", "1x", 1}},
	ours: "offcache", units: shiftUnits,
}, {
	name: "extra-shifts", title: "More shifts", extra: true,
	text: "Two more shifts, and the LRU cache on the Go heap. *goheap-memlimit* has GOMEMLIMIT a quarter above the limit.",
	runs: []run{{"cache", "Cache/case=cdn-to-kv", "1x", 1}, {"cache", "Cache/case=kv-to-graph/impl=offcache,offheap", "1x", 1}},
	ours: "offcache", rivals: "goheap,goheap-memlimit", units: shiftUnits,
}, {
	name: "extra-hits", title: "More hit ratios", extra: true,
	text: "The [same traffic](#hit-ratios-at-equal-rss), with the smallest and the largest values.",
	runs: []run{{"offcache", "OffcacheHits/case=100B,cdn", "1x", 1}},
	ours: "offcache", rivals: caches,
}, {
	name: "extra-gigabytes", title: "A cache of gigabytes", extra: true,
	text: "The [same workloads](#caches-of-256-mib) at 2.5 GiB.",
	runs: []run{{"offcache", "OffcacheLarge", "1x", 1}},
}}
