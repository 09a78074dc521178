package grpcbench

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	_ "github.com/planetscale/vtprotobuf/features/pool"
	_ "github.com/planetscale/vtprotobuf/features/unmarshal"
	vtgen "github.com/planetscale/vtprotobuf/generator"
	_ "github.com/planetscale/vtprotobuf/protohelpers" // the generated code imports it
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	gengo "google.golang.org/protobuf/cmd/protoc-gen-go/internal_gengo"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/pluginpb"

	"github.com/quarry/quarry/bench/internal/loadtest"
	"github.com/quarry/quarry/internal/dev/data"
	"github.com/quarry/quarry/internal/dev/testkit"
)

const receiverPath = "github.com/quarry/quarry/bench/grpc/receiver"

// build compiles the receiver, with the generated code laid over the checkout,
// and returns its path.
func build(tb testing.TB) string {
	tb.Helper()
	repo, err := data.Repository()
	testkit.Check(tb, err)
	dir, tmp := filepath.Join(repo, "bench", "grpc", "receiver"), tb.TempDir()

	files := generate(tb)
	types, err := os.ReadFile(filepath.Join(dir, "types.go"))
	testkit.Check(tb, err)
	files["types.go"] = strings.Replace(string(types), "go.opentelemetry.io/proto/otlp/trace/v1", receiverPath+"/tracepb", 1)

	replace := map[string]string{}
	for name, text := range files {
		to := filepath.Join(tmp, strconv.Itoa(len(replace)))
		replace[filepath.Join(dir, name)] = to
		testkit.Check(tb, os.WriteFile(to, []byte(text), 0o600))
	}
	text, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	testkit.Check(tb, err)
	overlay := filepath.Join(tmp, "overlay.json")
	testkit.Check(tb, os.WriteFile(overlay, text, 0o600))
	return loadtest.Build(tb, dir, "-overlay", overlay)
}

// generate runs protoc-gen-go and vtprotobuf on OTLP's schemas for traces. It
// returns the files by their paths under the receiver's folder.
func generate(tb testing.TB) map[string]string {
	req := new(pluginpb.CodeGeneratorRequest)
	for _, m := range []proto.Message{new(commonpb.KeyValue), new(resourcepb.Resource), new(tracepb.Span)} {
		f := protodesc.ToFileDescriptorProto(m.ProtoReflect().Descriptor().ParentFile())
		f.Options.GoPackage = new(receiverPath + "/" + strings.TrimSuffix(path.Base(f.GetName()), ".proto") + "pb")
		req.ProtoFile, req.FileToGenerate = append(req.ProtoFile, f), append(req.FileToGenerate, f.GetName())
	}
	plugin, err := protogen.Options{}.New(req)
	testkit.Check(tb, err)
	config := &vtgen.Config{Poolable: vtgen.NewObjectSet(), PoolableExclude: vtgen.NewObjectSet()}
	testkit.Check(tb, config.Poolable.Set("**"))
	vt, err := vtgen.NewGenerator(plugin, []string{"unmarshal", "pool"}, config)
	testkit.Check(tb, err)
	vt.Generate()
	for _, f := range plugin.Files {
		gengo.GenerateFile(plugin, f)
	}
	res := plugin.Response()
	if res.Error != nil {
		tb.Fatal(res.GetError())
	}
	files := map[string]string{}
	for _, f := range res.File {
		files[strings.TrimPrefix(f.GetName(), receiverPath)] = f.GetContent()
	}
	return files
}
