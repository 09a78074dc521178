// Package arenagrpc decodes the requests of a gRPC server into pooled arenas.
// The service and its generated code stay as they are.
//
//	s := grpc.NewServer(arenagrpc.ServerOption())
//	pb.RegisterGreeterServer(arenagrpc.Wrap(s, arenagrpc.Options{}), greeter)
//
// In a unary call, [arena.FromContext] gives the handler and the interceptors
// the request's arena, in which they may build the reply.
//
// # Keeping values
//
// A request dies when its call ends. A handler or interceptor that succeeds but
// leaves part of it in a queue, a cache or a goroutine must call
// [arena.Arena.Free] before it returns, or keep a copy from proto.Clone instead.
// A request's strings are ordinary Go strings, and may always be kept.
//
// An arena serves one goroutine at a time. Give another one that allocates
// arena.NewContext(ctx, a.Fork()). If the pool has a Limit, run that goroutine's
// work under [arena.Try], since a panic there would end the process.
//
// # Clean ends
//
// A unary call ends cleanly if its handler has returned a reply, its context
// was not done by then, the interceptors returned no error, and the reply was
// marshalled and sent. Only then is the arena reset and lent out again. After
// any other end something may still be using it, so it is dropped: the GC
// collects it with its last user.
//
// # Streams
//
// A stream's messages are decoded on the heap, as without this package, unless
// [Options.Streams] selects its method. Then each message dies at the next call
// of Recv. A stream's context carries no arena.
//
// # Carriers
//
// gRPC's codec is given no context. So in place of the request it is given a
// carrier: a proto.Message that stands for the request, and whose way of
// decoding is package arenapb. Handlers and interceptors never see a carrier,
// but stats handlers do, as the Payload of a stats.InPayload. For them,
// Payload.(proto.Message).ProtoReflect().Interface() is the request itself.
// A codec from grpc.ForceServerCodec is given carriers too, and so must decode
// with package proto. It must also copy what it marshals, as that package does.
package arenagrpc
