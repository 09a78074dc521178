// This program answers protobuf's conformance runner, which starts it. It
// decodes binary input with arenapb, or with proto.Unmarshal if DECODER=proto.
// .ci/conformance builds it beside a copy of protobuf-go's test protos.
package main

import (
	"encoding/binary"
	"errors"
	"io"
	"log"
	"os"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/quarry/quarry/arena"
	"github.com/quarry/quarry/arenapb"
	"github.com/quarry/quarry/arenapb/internal/decode"
	pb "github.com/quarry/quarry/arenapb/suite/testprotos/conformance"
	_ "github.com/quarry/quarry/arenapb/suite/testprotos/conformance/editions"
	_ "github.com/quarry/quarry/arenapb/suite/testprotos/conformance/editionsmigration"
)

func main() {
	a := arena.NewArena()
	for {
		var size uint32
		err := binary.Read(os.Stdin, binary.LittleEndian, &size)
		if errors.Is(err, io.EOF) {
			return
		}
		check(err)
		in, req := make([]byte, size), new(pb.ConformanceRequest)
		_, err = io.ReadFull(os.Stdin, in)
		check(err)
		check(proto.Unmarshal(in, req))
		out, err := proto.Marshal(answer(a, req))
		check(err)
		_, err = os.Stdout.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(len(out))), out...))
		check(err)
		a.Reset()
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func answer(a *arena.Arena, req *pb.ConformanceRequest) *pb.ConformanceResponse {
	res := new(pb.ConformanceResponse)
	mt, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName(req.MessageType))
	payload, isBinary := req.Payload.(*pb.ConformanceRequest_ProtobufPayload)
	asJSON := req.RequestedOutputFormat == pb.WireFormat_JSON
	if err != nil || !isBinary || !asJSON && req.RequestedOutputFormat != pb.WireFormat_PROTOBUF {
		res.Result = &pb.ConformanceResponse_Skipped{Skipped: "not a test of binary input"}
		return res
	}

	in, m, fallbacks := payload.ProtobufPayload, mt.New().Interface(), 0
	if os.Getenv("DECODER") == "proto" {
		err = proto.Unmarshal(in, m)
	} else {
		err = arenapb.Unmarshal(a, in, m)
		fallbacks, _ = decode.Unmarshal(in, mt.New().Interface(), &decode.Options{Arena: a, Account: a})
	}
	clear(in)
	switch {
	case err != nil:
		res.Result = &pb.ConformanceResponse_ParseError{ParseError: err.Error()}
		return res
	case fallbacks > 0 && !hasMessageSet(m):
		res.Result = &pb.ConformanceResponse_RuntimeError{RuntimeError: "took the fallback"}
		return res
	}

	var out []byte
	if asJSON {
		out, err = protojson.Marshal(m)
		res.Result = &pb.ConformanceResponse_JsonPayload{JsonPayload: string(out)}
	} else {
		out, err = proto.Marshal(m)
		res.Result = &pb.ConformanceResponse_ProtobufPayload{ProtobufPayload: out}
	}
	if err != nil {
		res.Result = &pb.ConformanceResponse_SerializeError{SerializeError: err.Error()}
	}
	return res
}

// hasMessageSet reports whether m holds a MessageSet.
func hasMessageSet(m proto.Message) (found bool) {
	check(protorange.Range(m.ProtoReflect(), func(path protopath.Values) error {
		if fd := path.Index(-1).Step.FieldDescriptor(); fd != nil {
			found = found || fd.Name() == "message_set_correct"
		}
		return nil
	}))
	return found
}
