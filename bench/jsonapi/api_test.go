package jsonapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/go-playground/webhooks/v6/github" // keeps the module, whose sample payloads are read, in go.mod
	"github.com/google/go-github/v93/github"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/quarry/quarry/bench/jsondecode"
)

// BenchmarkDecodeAPI decodes into the types of go-github and of Kubernetes, which
// are wide, and have parts with their own UnmarshalJSON. The github cases are
// the sample payloads of go-playground/webhooks. The case k8s-fixture is the Pod
// with every field set that k8s.io/api tests with, and k8s-pods is a generated list
// of ten ordinary pods. All are compact, as on the wire. See package jsondecode
// for impl and the metrics.
func BenchmarkDecodeAPI(b *testing.B) {
	for _, w := range apis() {
		jsondecode.Run(b, w.name, w.typ, w.load)
	}
}

type workload struct {
	name string
	typ  reflect.Type
	load func(testing.TB) [][]byte
}

func apis() []workload {
	const webhooks = "github.com/go-playground/webhooks/v6"
	return []workload{
		moduleFile[github.PullRequestEvent]("github-pull-request", webhooks, "testdata/github/pull-request.json"),
		moduleFile[github.PushEvent]("github-push", webhooks, "testdata/github/push.json"),
		moduleFile[github.IssueCommentEvent]("github-comment", webhooks, "testdata/github/issue-comment.json"),
		moduleFile[core.Pod]("k8s-fixture", "k8s.io/api", "testdata/HEAD/core.v1.Pod.json"),
		{"k8s-pods", reflect.TypeFor[core.PodList](), podLists},
	}
}

// moduleFile returns a workload of one document, which lies in a required module.
func moduleFile[T any](name, module, path string) workload {
	dir := sync.OnceValues(exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module).Output)
	return workload{name, reflect.TypeFor[T](), func(tb testing.TB) [][]byte {
		out, err := dir()
		if err != nil {
			tb.Fatalf("finding %s: %v", module, err)
		}
		input, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(out)), path))
		if err != nil {
			tb.Fatal(err)
		}
		var compact bytes.Buffer
		if err := json.Compact(&compact, input); err != nil {
			tb.Fatal(err)
		}
		return [][]byte{compact.Bytes()}
	}}
}

// podLists returns many different documents, so that the processor cannot learn the branches of one.
func podLists(tb testing.TB) (docs [][]byte) {
	s := source{rand.New(rand.NewPCG(1, 2))}
	for range 16 {
		var list core.PodList
		for range 10 {
			list.Items = append(list.Items, s.pod())
		}
		doc, err := json.Marshal(list)
		if err != nil {
			tb.Fatal(err)
		}
		docs = append(docs, doc)
	}
	return docs
}

// A source makes up pods.
type source struct{ *rand.Rand }

var services = strings.Fields("api billing catalog checkout gateway mailer scheduler search")

func (s source) word() string { return services[s.IntN(len(services))] }

func (s source) id() string { return fmt.Sprintf("%016x%016x", s.Uint64(), s.Uint64()) }

// pod returns a running pod of a deployment.
func (s source) pod() core.Pod {
	app, started := s.word(), meta.NewTime(time.Unix(1.7e9+s.Int64N(1e8), 0))
	pod := core.Pod{
		ObjectMeta: meta.ObjectMeta{
			Name: app + "-" + s.id()[:15], GenerateName: app + "-", Namespace: s.word(), UID: types.UID(s.id()),
			ResourceVersion: fmt.Sprint(s.Uint32()), CreationTimestamp: started, Annotations: map[string]string{"prometheus.io/scrape": "true"},
			Labels: map[string]string{"app.kubernetes.io/name": app, "pod-template-hash": s.id()[:10]},
			OwnerReferences: []meta.OwnerReference{
				{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app, UID: types.UID(s.id()), Controller: new(true), BlockOwnerDeletion: new(true)},
			},
		},
		Spec: core.PodSpec{
			RestartPolicy: core.RestartPolicyAlways, TerminationGracePeriodSeconds: new(int64(30)), DNSPolicy: core.DNSClusterFirst,
			ServiceAccountName: app, NodeName: "node-" + s.id()[:8], SchedulerName: core.DefaultSchedulerName, EnableServiceLinks: new(true),
			Volumes: []core.Volume{{Name: "config", VolumeSource: core.VolumeSource{Secret: &core.SecretVolumeSource{SecretName: app, DefaultMode: new(int32(0o644))}}}},
		},
		Status: core.PodStatus{Phase: core.PodRunning, HostIP: "10.0.0.7", PodIP: fmt.Sprint("10.1.0.", s.IntN(256)), StartTime: &started, QOSClass: core.PodQOSBurstable},
	}
	for _, key := range []string{core.TaintNodeNotReady, core.TaintNodeUnreachable} {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations,
			core.Toleration{Key: key, Operator: core.TolerationOpExists, Effect: core.TaintEffectNoExecute, TolerationSeconds: new(int64(300))})
	}
	for _, kind := range []core.PodConditionType{core.PodInitialized, core.PodReady, core.ContainersReady, core.PodScheduled} {
		pod.Status.Conditions = append(pod.Status.Conditions, core.PodCondition{Type: kind, Status: core.ConditionTrue, LastTransitionTime: started})
	}
	for range 1 + s.IntN(3) {
		c := s.container()
		pod.Spec.Containers = append(pod.Spec.Containers, c)
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, core.ContainerStatus{
			Name: c.Name, Ready: true, Started: new(true), Image: c.Image, ImageID: c.Image + "@sha256:" + s.id() + s.id(),
			ContainerID: "containerd://" + s.id() + s.id(), State: core.ContainerState{Running: &core.ContainerStateRunning{StartedAt: started}},
		})
	}
	return pod
}

func (s source) container() core.Container {
	c := core.Container{
		Name: s.word(), Image: "registry.example/" + s.word() + ":1.4.2", Args: services[:s.IntN(5)], ImagePullPolicy: core.PullIfNotPresent,
		Ports: []core.ContainerPort{{Name: "http", ContainerPort: 8080, Protocol: core.ProtocolTCP}},
		Resources: core.ResourceRequirements{
			Requests: core.ResourceList{core.ResourceCPU: resource.MustParse("250m"), core.ResourceMemory: resource.MustParse("128Mi")},
		},
		VolumeMounts: []core.VolumeMount{{Name: "config", ReadOnly: true, MountPath: "/etc/" + s.word()}},
		ReadinessProbe: &core.Probe{
			ProbeHandler:   core.ProbeHandler{HTTPGet: &core.HTTPGetAction{Path: "/healthz", Port: intstr.FromInt32(8080), Scheme: core.URISchemeHTTP}},
			TimeoutSeconds: 1, PeriodSeconds: 10, SuccessThreshold: 1, FailureThreshold: 3,
		},
		TerminationMessagePath: core.TerminationMessagePathDefault, TerminationMessagePolicy: core.TerminationMessageReadFile,
	}
	for _, name := range services[s.IntN(8):] {
		c.Env = append(c.Env, core.EnvVar{Name: strings.ToUpper(name), Value: s.word() + ".svc.cluster.local"})
	}
	return c
}

func TestRivalsDecodeTheSameValues(t *testing.T) {
	for _, w := range apis() {
		for _, input := range w.load(t) {
			want := reflect.New(w.typ).Interface()
			if err := json.Unmarshal(input, want); err != nil {
				t.Fatal(err)
			}
			jsondecode.Compare(t, input, want)
		}
	}
}
