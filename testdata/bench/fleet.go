package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const fleetSize = 20

// fleet times one bridge on each of many hosts, over SSH.
func (b *bench) fleet() error {
	heading("A persistent bridge on each of %d hosts", fleetSize)
	spec, err := filepath.Abs("examples/fleet/spec.cue")
	if err != nil {
		return err
	}
	apply := []string{b.plan, "apply", "--yes", spec}
	ours, err := b.onNewFleet("plan", apply, b.says("create bridge", fleetSize), b.says("no actions", 1), b.says("~ mtu: 1300 -> 1460", 1))
	if err != nil {
		return err
	}
	var inventory strings.Builder
	for n := range fleetSize {
		fmt.Fprintf(&inventory, "node%d,", n+1)
	}
	playbook := []string{
		"env", "ANSIBLE_PIPELINING=1", "ANSIBLE_SSH_TRANSFER_METHOD=piped", "ANSIBLE_SSH_CONTROL_PATH_DIR=/run/fleet/control", "ANSIBLE_REMOTE_TMP=/run/ansible",
		"ansible-playbook", fmt.Sprint("--forks=", fleetSize), "--inventory=" + inventory.String(), "fleet/playbook.yml",
	}
	ansible, err := b.onNewFleet("Ansible", playbook, b.says("changed=5", fleetSize), b.says("changed=0", fleetSize), b.says("changed=1", 1))
	if err != nil {
		return err
	}
	aheadOf(ours.create, ansible.create, "Ansible in the first run", 5)
	aheadOf(ours.noChange, ansible.noChange, "Ansible to find no change", 10)
	return nil
}

// onNewFleet runs a tool on hosts that have never seen it, then with nothing to change, and then after a change by hand.
func (b *bench) onNewFleet(name string, tool []string, made, unchanged, repaired func() error) (cost life, err error) {
	lab, err := filepath.Abs("testdata/lab/fleet-lab")
	if err != nil {
		return cost, err
	}
	// The hosts last until this process's input ends.
	const script = `mount -t tmpfs tmpfs /run && trap '"$0" down' EXIT && "$0" up "$1" && echo up && cat`
	holder := exec.Command("unshare", "--net", "--mount", "sh", "-c", script, lab, fmt.Sprint(fleetSize))
	holder.Stderr = os.Stderr
	input, noInput := holder.StdinPipe()
	output, noOutput := holder.StdoutPipe()
	if err := cmp.Or(noInput, noOutput, holder.Start()); err != nil {
		return cost, err
	}
	defer func() { err = errors.Join(err, input.Close(), holder.Wait()) }()
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		return cost, fmt.Errorf("the hosts did not start: %w", err)
	}
	inside := func(args ...string) command {
		enter := []string{"nsenter", "--target", fmt.Sprint(holder.Process.Pid), "--net", "--mount", "env", "--chdir=" + b.dir}
		return command{args: slices.Concat(enter, args), env: []string{"PATH=/run/fleet/bin:" + os.Getenv("PATH")}}
	}
	if cost.create, err = b.checked(inside(tool...), made)(); err != nil {
		return cost, err
	}
	medians, err := alternate(3, b.checked(inside(tool...), unchanged))
	if err != nil {
		return cost, err
	}
	cost.noChange = medians[0]
	report(name+", first run", cost.create)
	report(name+", no change", cost.noChange)
	if _, err := b.measure(inside(lab, "run", "1", "ip", "link", "set", "cbr0", "mtu", "1300")); err != nil {
		return cost, err
	}
	_, err = b.checked(inside(tool...), repaired)()
	return cost, err
}
