package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
)

const lxdParallel = 10

func lxdLabDir() string {
	return cmp.Or(os.Getenv("LXD_LAB_DIR"), os.Getenv("LAB_DIR"), filepath.Join(os.TempDir(), "lxd-lab"))
}

func (b *bench) lxd() (err error) {
	n := b.containers
	heading("%d LXD containers, %d at a time", n, lxdParallel)
	server := newLXDClient(filepath.Join(lxdLabDir(), "a", "unix.socket"))
	defer func() { err = errors.Join(err, server.clear()) }()
	if err := server.clear(); err != nil {
		return err
	}
	// The requests of a small stack are counted first, which also warms the daemon up.
	few := max(n/10, 1)
	requestsForFew, err := b.requestsOfNew(server, few)
	if err != nil {
		return err
	}

	var requests int
	plan := b.lxdPlan(server, n)
	timedLook := plan.noChange
	plan.noChange = func() (cost sample, err error) {
		if requests, err = b.countRequests(server, n); err != nil {
			return cost, err
		}
		return timedLook()
	}
	bare := contestant{
		name:     "bare client",
		create:   func() (sample, error) { return timed(func() error { return server.launch(machineNames(n)) }) },
		noChange: b.repeated(func() (sample, error) { return timed(func() error { _, err := server.instances(); return err }) }),
		delete:   func() (sample, error) { return timed(server.clear) },
	}
	floor, ours, err := duel(server, n, b.lxdRounds, bare, plan)
	if err != nil {
		return err
	}
	nearFloor(ours.create, floor.create, "the bare client to create and start", 1.05)
	nearFloor(ours.delete, floor.delete, "the bare client to stop and delete", noGoal)
	conclude(fmt.Sprintf("no change takes %d requests for %d containers and %d for %d", requestsForFew, few, requests, n),
		true, requests > 0 && requests == requestsForFew, "the same")

	ansible, err := live(server, n, b.ansible(server.socket, n))
	if err != nil {
		return err
	}
	aheadOf(ours.create, ansible.create, "Ansible to create and start", noGoal)
	aheadOf(ours.noChange, ansible.noChange, "Ansible to find no change", noGoal)
	return nil
}

func (b *bench) lxdPlan(server *lxdClient, n int) contestant {
	return b.planContestant(server, "lxd/spec.cue", n, lxdParallel, []string{"LXD_SOCKET=" + server.socket})
}

func (b *bench) ansible(socket string, n int) contestant {
	playbook := command{
		args: []string{"ansible-playbook", fmt.Sprint("--forks=", lxdParallel), "--inventory=" + strings.Join(machineNames(n), ",") + ",", "lxd/playbook.yml"},
		env:  []string{"LXD_SOCKET=" + socket, "ANSIBLE_REMOTE_TMP=" + b.path("ansible")},
	}
	return contestant{name: "Ansible", create: b.checked(playbook, b.says("changed=1", n)), noChange: b.checked(playbook, b.says("changed=0", n))}
}

// requestsOfNew counts the requests for a stack that exists only for that.
func (b *bench) requestsOfNew(server *lxdClient, n int) (int, error) {
	plan := b.lxdPlan(server, n)
	if _, err := plan.create(); err != nil {
		return 0, err
	}
	requests, err := b.countRequests(server, n)
	if err == nil {
		_, err = plan.delete()
	}
	return requests, err
}

// countRequests runs one live compile through a proxy.
func (b *bench) countRequests(server *lxdClient, n int) (int, error) {
	dir, err := os.MkdirTemp("", "bench") // the row's folder may be too long for a socket's path
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	socket := filepath.Join(dir, "unix.socket")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return 0, err
	}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "lxd"})
	proxy.Transport = server.Transport
	var requests atomic.Int32
	front := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		proxy.ServeHTTP(w, r)
	})}
	defer front.Close()
	go func() { _ = front.Serve(listener) }() // a failure shows in the compile

	compile := command{args: []string{b.plan, "compile", "--live", fmt.Sprint("--tag=n=", n), "lxd/spec.cue"}, env: []string{"LXD_SOCKET=" + socket}}
	_, err = b.checked(compile, b.plans(n, 0))()
	return int(requests.Load()), err
}
