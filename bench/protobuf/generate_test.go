package protobufbench

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/planetscale/vtprotobuf/features/pool"
	_ "github.com/planetscale/vtprotobuf/features/unmarshal"
	vtgen "github.com/planetscale/vtprotobuf/generator"
	_ "github.com/planetscale/vtprotobuf/protohelpers" // the generated code imports it
	gengo "google.golang.org/protobuf/cmd/protoc-gen-go/internal_gengo"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"

	"github.com/quarry/quarry/internal/dev/data"
)

const self = "github.com/quarry/quarry/bench/protobuf"

func TestMain(m *testing.M) {
	schemaFile, err := data.Find("protobuf", "descriptors.binpb")
	if err != nil || len(schemas) > 0 {
		os.Exit(m.Run()) // without the data, everything skips
	}
	if err := runGenerated(schemaFile); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// runGenerated builds this package's tests again, with the generated code laid
// over the checkout, and runs them.
func runGenerated(schemaFile string) error {
	files, err := generate(schemaFile)
	if err != nil {
		return err
	}
	repo, err := data.Repository()
	if err != nil {
		return err
	}
	tmp, err := os.MkdirTemp("", "protobufbench")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(tmp) }()

	dir, replace := filepath.Join(repo, "bench", "protobuf"), map[string]string{}
	for i, f := range files {
		to := filepath.Join(tmp, fmt.Sprint(i))
		replace[filepath.Join(dir, strings.TrimPrefix(f.GetName(), self))] = to
		if err := os.WriteFile(to, []byte(f.GetContent()), 0o600); err != nil {
			return err
		}
	}
	text, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	overlay := filepath.Join(tmp, "overlay.json")
	if err := errors.Join(err, os.WriteFile(overlay, text, 0o600)); err != nil {
		return err
	}
	binary := os.Getenv("PROTOBUF_BENCH_BINARY")
	if binary == "" {
		binary = filepath.Join(tmp, "generated.exe")
	}
	if err := run("go", "-C", dir, "test", "-c", "-vet=off", "-overlay", overlay, "-o", binary); err != nil {
		return err
	}
	return run(binary, os.Args[1:]...)
}

func run(name string, args ...string) error {
	cmd := exec.Command(name, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}

// generate runs protoc-gen-go, vtprotobuf and writeReaders on a file of schemas.
func generate(schemaFile string) ([]*pluginpb.CodeGeneratorResponse_File, error) {
	var set descriptorpb.FileDescriptorSet
	b, err := os.ReadFile(schemaFile)
	if err := errors.Join(err, proto.Unmarshal(b, &set)); err != nil {
		return nil, err
	}
	feed := new(descriptorpb.FileDescriptorProto)
	if err := prototext.Unmarshal([]byte(feedSchema), feed); err != nil {
		return nil, err
	}
	set.File = append(set.File, feed)
	req := new(pluginpb.CodeGeneratorRequest)
	for _, f := range set.File {
		if strings.HasPrefix(f.GetPackage(), "benchmarks.") {
			continue // no input has these types
		}
		if f.GetPackage() == "google.protobuf" {
			// vtprotobuf needs a copy to add methods to, which must not clash with the original.
			f.Name, f.Package = new("copy/descriptor.proto"), new("copy.google.protobuf")
			renameTypes(f.MessageType)
		}
		name := strings.TrimSuffix(path.Base(f.GetName()), ".proto") + "pb"
		f.Options = &descriptorpb.FileOptions{GoPackage: new(self + "/" + name)}
		req.ProtoFile, req.FileToGenerate = append(req.ProtoFile, f), append(req.FileToGenerate, f.GetName())
	}
	plugin, err := protogen.Options{}.New(req)
	if err != nil {
		return nil, err
	}
	config := &vtgen.Config{Poolable: vtgen.NewObjectSet(), PoolableExclude: vtgen.NewObjectSet()}
	vt, err := vtgen.NewGenerator(plugin, []string{"unmarshal", "pool"}, config)
	if err := errors.Join(err, config.Poolable.Set("**")); err != nil {
		return nil, err
	}
	vt.Generate()
	for _, f := range plugin.Files {
		gengo.GenerateFile(plugin, f)
	}
	writeReaders(plugin)
	res := plugin.Response()
	if res.Error != nil {
		return nil, errors.New(res.GetError())
	}
	return res.File, nil
}

func renameTypes(messages []*descriptorpb.DescriptorProto) {
	for _, m := range messages {
		for _, f := range m.Field {
			if f.TypeName != nil {
				f.TypeName = new(".copy" + f.GetTypeName())
			}
		}
		renameTypes(m.NestedType)
	}
}

// writeReaders writes a test file with a function for each message type that
// sums up its fields, as a program would read them, and fills in schemas.
func writeReaders(plugin *protogen.Plugin) {
	g := plugin.NewGeneratedFile(self+"/generated_test.go", self)
	g.P("package protobufbench")
	var write func([]*protogen.Message)
	write = func(messages []*protogen.Message) {
		for _, m := range messages {
			if m.Desc.IsMapEntry() {
				continue
			}
			g.P("func ", readerName(m), "(m *", m.GoIdent, ") (sum uint64) {")
			for _, f := range m.Fields {
				writeField(g, f)
			}
			g.P("return sum }")
			write(m.Messages)
		}
	}
	for _, f := range plugin.Files {
		write(f.Messages)
		for _, m := range f.Messages {
			for _, in := range inputs {
				if in.message == m.Desc.FullName() {
					pool := m.GoIdent.GoImportPath.Ident(m.GoIdent.GoName + "FromVTPool")
					g.P("func init() { schemas[`", in.message, "`] = newSchema(", pool, ", ", readerName(m), ") }")
					break
				}
			}
		}
	}
}

func readerName(m *protogen.Message) string {
	return "read_" + strings.ReplaceAll(string(m.Desc.FullName()), ".", "_")
}

func writeField(g *protogen.GeneratedFile, f *protogen.Field) {
	x := "m." + f.GoName
	switch {
	case f.Oneof != nil && !f.Oneof.Desc.IsSynthetic():
		if f != f.Oneof.Fields[0] {
			return
		}
		g.P("switch v := m.", f.Oneof.GoName, ".(type) {")
		for _, f := range f.Oneof.Fields {
			g.P("case *", f.GoIdent, ": sum += ", term(f, "v."+f.GoName))
		}
		g.P("}")
	case f.Desc.IsMap():
		g.P("for k, v := range ", x, " { sum += ", term(f.Message.Fields[0], "k"), " + ", term(f.Message.Fields[1], "v"), " }")
	case f.Desc.IsList():
		g.P("for _, v := range ", x, " { sum += ", term(f, "v"), " }")
	case f.Message != nil:
		g.P("if ", x, " != nil { sum += ", term(f, x), " }")
	case f.Desc.HasPresence() && f.Desc.Kind() != protoreflect.BytesKind:
		g.P("if ", x, " != nil { sum += ", term(f, "*"+x), " }")
	default:
		g.P("sum += ", term(f, x))
	}
}

// term returns what the expression x, one value of f, adds to the sum.
func term(f *protogen.Field, x string) string {
	switch f.Desc.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return readerName(f.Message) + "(" + x + ")"
	case protoreflect.StringKind, protoreflect.BytesKind:
		return "uint64(len(" + x + "))"
	case protoreflect.BoolKind:
		return "bit(" + x + ")"
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		return "floatBits(float64(" + x + "))"
	default:
		return "uint64(" + x + ")"
	}
}
