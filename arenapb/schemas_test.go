package arenapb_test

// These tests are about what a kept submessage holds, in schemas unlike those of the
// well-known types. Their structs are written as protoc-gen-go would write them.

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/runtime/protoimpl"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

const schemas = `name: "schemas.proto" syntax: "proto3" dependency: "google/protobuf/wrappers.proto"
	message_type {
		name: "tree"
		field { name: "only" number: 1 type_name: ".branch" oneof_index: 0 }
		field { name: "many" number: 2 type_name: ".branch" label: LABEL_REPEATED }
		oneof_decl { name: "kind" }
	}
	message_type {
		name: "branch"
		field { name: "tree" number: 1 type_name: ".tree" }
	}
	message_type {
		name: "sheet"
		field { name: "cells" number: 1 type_name: ".google.protobuf.BoolValue" label: LABEL_REPEATED }
		field { name: "rows" number: 2 type_name: ".row" label: LABEL_REPEATED }
	}
	message_type {
		name: "row"
		field { name: "cells" number: 1 type_name: ".google.protobuf.BoolValue" label: LABEL_REPEATED }
	}`

//nolint:unused // protobuf-go finds the fields by reflection
type (
	tree struct {
		state         protoimpl.MessageState
		Kind          interface{ isKind() } `protobuf_oneof:"kind"`
		Many          []*branch             `protobuf:"bytes,2,rep,name=many"`
		unknownFields protoimpl.UnknownFields
	}
	onlyBranch struct {
		Only *branch `protobuf:"bytes,1,opt,name=only,oneof"`
	}
	branch struct {
		state         protoimpl.MessageState
		Tree          *tree `protobuf:"bytes,1,opt,name=tree"`
		unknownFields protoimpl.UnknownFields
	}
	sheet struct {
		state         protoimpl.MessageState   `protogen:"opaque.v1"`
		Cells         *[]*wrapperspb.BoolValue `protobuf:"bytes,1,rep,name=cells"`
		Rows          *[]*row                  `protobuf:"bytes,2,rep,name=rows"`
		unknownFields protoimpl.UnknownFields
	}
	row struct {
		state         protoimpl.MessageState   `protogen:"opaque.v1"`
		Cells         *[]*wrapperspb.BoolValue `protobuf:"bytes,1,rep,name=cells"`
		unknownFields protoimpl.UnknownFields
	}
)

var treeInfo, branchInfo, sheetInfo, rowInfo = infoOf[tree]((*onlyBranch)(nil)), infoOf[branch](), infoOf[sheet](), infoOf[row]()

func (*onlyBranch) isKind() {}

func (m *tree) ProtoReflect() protoreflect.Message   { return reflected(m, treeInfo) }
func (m *branch) ProtoReflect() protoreflect.Message { return reflected(m, branchInfo) }
func (m *sheet) ProtoReflect() protoreflect.Message  { return reflected(m, sheetInfo) }
func (m *row) ProtoReflect() protoreflect.Message    { return reflected(m, rowInfo) }

var schemasFile = func() protoreflect.FileDescriptor {
	file := new(descriptorpb.FileDescriptorProto)
	if err := prototext.Unmarshal([]byte(schemas), file); err != nil {
		panic(err)
	}
	desc, err := protodesc.NewFile(file, protoregistry.GlobalFiles)
	if err != nil {
		panic(err)
	}
	return desc
}()

func infoOf[M any](wrappers ...any) *protoimpl.MessageInfo {
	desc := schemasFile.Messages().ByName(protoreflect.Name(reflect.TypeFor[M]().Name()))
	return &protoimpl.MessageInfo{GoReflectType: reflect.TypeFor[*M](), Desc: desc, OneofWrappers: wrappers}
}

func reflected[M any](m *M, info *protoimpl.MessageInfo) protoreflect.Message {
	if m == nil {
		return info.MessageOf(m)
	}
	state := protoimpl.X.MessageStateOf(protoimpl.Pointer(m))
	state.StoreMessageInfo(info)
	return state
}

// One way from a tree to its branches is a oneof, and the other is not.
func TestAKeptBranchHoldsLittleInEveryCycle(t *testing.T) {
	twig := new(branch)
	for range 3 {
		twig = &branch{Tree: &tree{Many: []*branch{twig}}}
	}
	m := &tree{Many: slices.Repeat([]*branch{twig}, 2000)}
	if held := heldByEach(t, m, func(m *tree, i int) any { return m.Many[i] }); held > 4000 {
		t.Errorf("it holds %d bytes", held)
	}
}

// In the opaque API a message points at its list, which may begin with a short element and grow long.
func TestAKeptRowHoldsNoLongList(t *testing.T) {
	if _, ok := reflect.TypeFor[proto.UnmarshalOptions]().FieldByName("NoLazyDecoding"); !ok {
		t.Skip("this protobuf-go has no opaque API; .ci/conformance uses one that has")
	}
	m, cell := new(sheet), delimited(1, nil)
	must(t, proto.Unmarshal(slices.Concat(bytes.Repeat(cell, 1000), bytes.Repeat(delimited(2, cell), 1000)), m))
	if held := heldByEach(t, m, func(m *sheet, _ int) any { return (*m.Rows)[0] }); held > 4000 {
		t.Errorf("it holds %d bytes", held)
	}
}
