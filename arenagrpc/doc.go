// Package arenagrpc decodes the requests of a gRPC server with package arenapb,
// bounds their memory, and reuses it for the methods that you select. The service
// and its generated code stay as they are.
//
//	s := grpc.NewServer()
//	pb.RegisterGreeterServer(arenagrpc.Wrap(s, arenagrpc.Options{}), greeter)
//
// By default nothing is reused, so a handler may keep any part of a request. A
// unary call then has an arena only if the pool has a Limit or watches the call.
// Otherwise [arena.FromContext] gives nil, which means the heap.
//
// # Reuse
//
// [Options.Reuse] selects unary calls for a warm arena, on a server that has
// [ServerOption]. That is a promise: no part of the request but its strings outlives
// the call, in a store, a queue or a goroutine. Check it first, with the build tag
// quarrycheck and with [arena.Pool.CheckOneIn]. A selected handler that does keep
// values calls [arena.Arena.Free], or keeps a copy from proto.Clone.
//
// A selected call's arena is reused only after a clean end, which [Options.OnDone]
// reports. After an error, a cancellation or any other sign that its values may still
// be in use, the arena is left to the GC. The manual, docs/arenagrpc.md, lists those.
//
// [Options.Streams] selects streams. Each of their messages dies at the next call
// of Recv. A stream's context carries no arena.
//
// A context gives its arena to one goroutine, and nil to any other: see [arena.FromContext].
//
// # Carriers
//
// gRPC's codec is given no context. So in place of the request it is given a
// carrier: a message that stands for the request, and whose way of decoding is
// package arenapb. Handlers and interceptors never see a carrier, but stats handlers
// do, as the Payload of a stats.InPayload. For them,
// Payload.(proto.Message).ProtoReflect().Interface() is the request.
//
// A codec of the server's own may use package proto, the older message interface,
// or the methods of vtprotobuf or gogo, and must copy what it marshals. Any other
// codec is given the request itself, which no Limit then bounds.
package arenagrpc
