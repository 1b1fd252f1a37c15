// Command bench measures plan beside its floors and its peers, and checks that each did the work.
// Run it with make bench, which installs the peers and starts the labs; docs/performance.md has the method.
package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

//go:embed files
var files embed.FS

// settings are the sizes of the work and the places of the programs.
type settings struct {
	plan, idleExec, providers      string
	rounds, lxdRounds, cloudRounds int
	sizes, growthSizes             sizes
	tofuLimit                      int
	shapes                         string
	containers, servers            int
}

// A bench runs one row in a folder of its own.
type bench struct {
	settings
	ctx context.Context
	dir string
}

var rows = map[string]func(*bench) error{
	"version":   (*bench).version,
	"compile":   (*bench).compile,
	"review":    (*bench).review,
	"exec":      (*bench).execCost,
	"analysis":  (*bench).analysis,
	"growth":    (*bench).growth,
	"large":     (*bench).large,
	"waivers":   (*bench).waivers,
	"convert":   (*bench).convert,
	"live":      (*bench).liveGrowth,
	"lxd":       (*bench).lxd,
	"files":     (*bench).lxdFiles,
	"fleet":     (*bench).fleet,
	"openstack": (*bench).openStack,
}

func main() {
	s := settings{sizes: sizes{1000, 10_000}, growthSizes: sizes{1000, 10_000}}
	flag.StringVar(&s.plan, "plan", "bin/plan", "the binary to measure")
	flag.StringVar(&s.idleExec, "idle-exec", "bin/executor.test", "the executor's test binary, which has the driver that does nothing")
	flag.StringVar(&s.providers, "providers", ".tools/peers/plugins", "the folder of OpenTofu's providers")
	flag.IntVar(&s.rounds, "rounds", 5, "how often to repeat work that takes seconds or less")
	flag.IntVar(&s.lxdRounds, "lxd-rounds", 3, "how often plan and the bare client take turns in lxd")
	flag.IntVar(&s.cloudRounds, "openstack-rounds", 3, "how often plan and the bare API take turns in openstack")
	flag.Var(&s.sizes, "sizes", "the numbers of resources in compile; the last is that of review, analysis and exec")
	flag.IntVar(&s.tofuLimit, "tofu-limit", 10_000, "the most resources that OpenTofu is given to plan")
	flag.Var(&s.growthSizes, "growth-sizes", "the numbers of resources in growth, waivers and convert; live has a tenth of each")
	flag.StringVar(&s.shapes, "shapes", "", "the shapes of spec in growth, separated by commas (default all)")
	flag.IntVar(&s.containers, "containers", 50, "the number of containers in lxd and files")
	flag.IntVar(&s.servers, "servers", 20, "the number of servers in openstack")
	flag.Parse()
	if flag.NArg() == 0 || min(s.rounds, s.lxdRounds, s.cloudRounds, s.containers, s.servers) < 1 ||
		slices.ContainsFunc(flag.Args(), func(name string) bool { return rows[name] == nil }) {
		fmt.Fprintln(os.Stderr, "usage: bench [flags] ROW...\nrows:", strings.Join(slices.Sorted(maps.Keys(rows)), " "))
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	failed := false
	for _, name := range flag.Args() {
		started := time.Now()
		if err := runRow(ctx, s, rows[name]); err != nil {
			fmt.Fprintf(os.Stderr, "bench: %s: %v\n", name, err)
			failed = true
		}
		fmt.Printf("(%s took %s)\n", name, time.Since(started).Round(time.Second))
	}
	if failed {
		os.Exit(1)
	}
}

func runRow(ctx context.Context, s settings, row func(*bench) error) (err error) {
	for _, path := range []*string{&s.plan, &s.idleExec, &s.providers} {
		if *path, err = filepath.Abs(*path); err != nil {
			return err
		}
	}
	// The temporary folder may be in memory, where a sync costs nothing.
	dir, err := os.MkdirTemp(filepath.Dir(s.plan), "bench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	inputs, err := fs.Sub(files, "files")
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, inputs); err != nil {
		return err
	}
	return row(&bench{settings: s, ctx: ctx, dir: dir})
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bench) write(name, text string) error {
	return os.WriteFile(b.path(name), []byte(text), 0o600)
}

// sizes is a flag's list of numbers.
type sizes []int

func (s *sizes) String() string { return fmt.Sprint([]int(*s)) }

func (s *sizes) Set(text string) error {
	*s = nil
	for field := range strings.SplitSeq(text, ",") {
		n, err := strconv.Atoi(field)
		if err != nil || n < 100 || n%10 != 0 {
			return errors.New("a size is a multiple of 10, and at least 100")
		}
		*s = append(*s, n)
	}
	return nil
}

func (s sizes) last() int { return s[len(s)-1] }
