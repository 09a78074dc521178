package main

import (
	"context"
	"fmt"
	"go/version"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A toolchain is one version of Go.
type toolchain struct {
	setting string // of GOTOOLCHAIN
	version string // what that resolves to
}

// A builder builds test binaries into a temporary folder.
type builder struct {
	module, dir string
}

// toolchains resolves a list of versions, and sorts it oldest first.
func (b builder) toolchains(ctx context.Context, settings string) ([]toolchain, error) {
	var all []toolchain
	for setting := range strings.SplitSeq(settings, ",") {
		if version.IsValid("go" + setting) {
			setting = "go" + setting
		}
		out, err := b.goCommand(ctx, setting, nil, "env", "GOVERSION")
		if err != nil {
			return nil, err
		}
		name, _, _ := strings.Cut(strings.TrimSpace(out), " ")
		all = append(all, toolchain{setting, name})
	}
	slices.SortFunc(all, func(a, b toolchain) int { return version.Compare(a.version, b.version) })
	return slices.CompactFunc(all, func(a, b toolchain) bool { return a.version == b.version }), nil
}

// binary returns the test binary of a package, building it the first time.
func (b builder) binary(ctx context.Context, t toolchain, pkg string, v variant) (string, error) {
	name := pkg + "-" + t.version
	var env []string
	if v == experiment {
		name, env = name+"-arenas", []string{"GOEXPERIMENT=arenas"}
	}
	path := filepath.Join(b.dir, name+".exe")
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	log.Printf("building %s", name)
	if pkg == "protobuf" {
		// At each start its test binary generates code and builds a second binary. Take
		// that one instead. There is none if the data is absent.
		if _, err := b.goCommand(ctx, t.setting, []string{"PROTOBUF_BENCH_BINARY=" + path}, "test", "-vet=off", "-count=1", "-run=^$", "./"+pkg); err != nil {
			return "", err
		}
		if _, err := os.Stat(path); err == nil {
			return path, nil
		}
	}
	_, err := b.goCommand(ctx, t.setting, env, "test", "-c", "-vet=off", "-o", path, "./"+pkg)
	return path, err
}

func (b builder) goCommand(ctx context.Context, toolchain string, env []string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Stderr = b.module, os.Stderr
	cmd.Env = slices.Concat(os.Environ(), env, []string{"GOTOOLCHAIN=" + toolchain})
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("GOTOOLCHAIN=%s go %s: %w\n%s", toolchain, strings.Join(args, " "), err, out)
	}
	return string(out), nil
}
