package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A step is one start of a test binary.
type step struct {
	run
	selection
	toolchain
	binary string
	round  int
}

// measure builds everything, then runs the sections and saves each one's results.
func measure(ctx context.Context, o options, chosen []section) (err error) {
	dir, err := os.MkdirTemp("", "quarry-binaries-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	b := builder{module: filepath.Join(o.repo, "bench"), dir: dir}
	toolchains, err := b.toolchains(ctx, cmp.Or(o.toolchains, olderRelease+","+newestRelease))
	if err != nil {
		return err
	}
	plans := make([][]step, len(chosen))
	for i, s := range chosen {
		if plans[i], err = plan(ctx, o, b, toolchains, s); err != nil {
			return err
		}
	}

	// A section that fails does not cost the others their measurements.
	var failures []error
	header, start := rawHeader(ctx, o), time.Now()
	for i, s := range chosen {
		name, began := fmt.Sprintf("[%d/%d] %s", i+1, len(chosen), s.name), time.Now()
		raw, err := performAll(ctx, o.quick, b.module, name, plans[i])
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		took := time.Since(began).Round(time.Second)
		if err == nil {
			err = saveResults(filepath.Join(o.results, s.name), fmt.Sprintf("%stook: %v\n", header, took), raw)
		}
		if err != nil {
			log.Printf("%s failed", name)
			failures = append(failures, fmt.Errorf("section %s: %w", s.name, err))
		}
		log.Printf("%s took %v; %v so far", name, took, time.Since(start).Round(time.Second))
	}
	return errors.Join(failures...)
}

// plan builds what a section needs and orders its steps by round, so that a slow
// spell of the machine falls on every rival and Go version alike.
func plan(ctx context.Context, o options, b builder, toolchains []toolchain, s section) (steps []step, err error) {
	for i, t := range toolchains {
		// A version that -go names runs everything. By default, the older one runs only
		// the impls that ask for it.
		onlyOlder := o.toolchains == "" && i < len(toolchains)-1
		for _, r := range s.runs {
			if o.quick {
				r.rounds, r.benchtime = 1, "1x"
			}
			for _, sel := range r.selections() {
				if onlyOlder != (sel.variant == olderGo) {
					continue
				}
				binary, err := b.binary(ctx, t, r.pkg, sel.variant)
				if err != nil {
					return nil, err
				}
				for round := range cmp.Or(o.rounds, r.rounds) {
					steps = append(steps, step{r, sel, t, binary, round})
				}
			}
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return a.round - b.round })
	return steps, nil
}

// performAll returns the raw results of a section's steps, by Go version.
func performAll(ctx context.Context, short bool, module, name string, steps []step) (map[string]string, error) {
	raw := map[string]string{}
	for i, s := range steps {
		if rounds := steps[len(steps)-1].round + 1; rounds > 1 && (i == 0 || s.round != steps[i-1].round) {
			log.Printf("%s, round %d of %d", name, s.round+1, rounds)
		}
		results, err := s.perform(ctx, short, module)
		if err != nil {
			return nil, fmt.Errorf("%s of ./%s on %s: %w", s.benchmarks, s.pkg, s.version, err)
		}
		raw[s.version] += results
	}
	return raw, nil
}

// stepTimeout ends a benchmark that hangs, which -test.timeout does not.
const stepTimeout = 20 * time.Minute

func (s step) perform(ctx context.Context, short bool, module string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, s.binary, "-test.run=^$", "-test.v", "-test.bench="+s.pattern(),
		"-test.benchtime="+s.benchtime, "-test.short="+strconv.FormatBool(short))
	cmd.Dir, cmd.WaitDelay = filepath.Join(module, s.pkg), time.Second
	cmd.Env = append(os.Environ(), "GOTOOLCHAIN="+s.setting, fmt.Sprint("GOMAXPROCS=", runtime.GOMAXPROCS(0)))
	if s.variant == roomyGC {
		cmd.Env = append(cmd.Env, "GOGC=400")
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return s.extract(string(out))
}

// extract returns the results in a test binary's output, and a record of each
// benchmark that skipped itself. All that the selection names must be there.
func (s selection) extract(output string) (string, error) {
	var raw bytes.Buffer
	var names []string
	reason := ""
	for line := range strings.Lines(output) {
		fields := strings.Fields(line)
		if name, ok := strings.CutPrefix(strings.TrimSpace(line), skipPrefix); ok {
			names = append(names, name)
			fmt.Fprintln(&raw, skipPrefix+name, cmp.Or(reason, "no reason given"))
		} else if _, message, ok := strings.Cut(line, ": "); ok && line[0] == ' ' {
			reason = strings.TrimSpace(message) // "    file.go:12: message" comes before its SKIP
		} else if strings.HasPrefix(line, "Benchmark") && len(fields) >= 4 {
			name := trimProcs(fields[0], runtime.GOMAXPROCS(0))
			names = append(names, strings.TrimPrefix(name, "Benchmark"))
			if s.variant == roomyGC {
				line = name + "-gogc400" + line[len(name):]
			}
			raw.WriteString(line)
		} else if strings.HasPrefix(line, "cpu: ") || strings.HasPrefix(line, "pkg: ") {
			raw.WriteString(line)
		}
	}
	if missing := s.missing(names); missing != nil {
		return "", fmt.Errorf("no benchmark has %s\n%s", strings.Join(missing, ", "), output)
	}
	return raw.String(), nil
}

// rawHeader describes this measurement in the configuration lines of Go's
// benchmark format.
func rawHeader(ctx context.Context, o options) string {
	commit := "unknown"
	if out, err := exec.CommandContext(ctx, "git", "-C", o.repo, "describe", "--always", "--dirty").Output(); err == nil {
		commit = strings.TrimSpace(string(out))
	}
	return fmt.Sprintf("goos: %s\ngoarch: %s\ngomaxprocs: %d\ncommit: %s\ndate: %s\nshort: %t\n",
		runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0), commit, time.Now().UTC().Format(time.DateOnly), o.quick)
}
