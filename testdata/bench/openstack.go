package main

import (
	"errors"
	"fmt"
	"os"
)

func (b *bench) openStack() (err error) {
	// Heat has no limit, so the others get none.
	n := b.servers
	heading("%d nested stacks of one OpenStack server, all at once", n)
	if os.Getenv("OS_CLOUD") != "lab" || os.Getenv("OS_CLIENT_CONFIG_FILE") == "" {
		return errors.New(`this row works only on the lab: eval "$(testdata/lab/openstack-lab env)"`)
	}
	env := []string{"OS_CLOUD=lab", "OS_CLIENT_CONFIG_FILE=" + os.Getenv("OS_CLIENT_CONFIG_FILE")}
	cloud, err := signIn(b.ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cloud.clear()) }()
	// One server warms the services up, so that the first contestant does not pay for that.
	if err := errors.Join(cloud.clear(), cloud.boot(machineNames(1)), cloud.clear()); err != nil {
		return err
	}
	bare := contestant{
		name:   "bare API",
		create: func() (sample, error) { return timed(func() error { return cloud.boot(machineNames(n)) }) },
		delete: func() (sample, error) { return timed(cloud.clear) },
	}
	floor, ours, err := duel(cloud, n, b.cloudRounds, bare, cloud.untilUnlisted(b.planContestant(cloud, "openstack/spec.cue", n, n, env)))
	if err != nil {
		return err
	}
	nearFloor(ours.create, floor.create, "the bare API to create", 1.05)
	nearFloor(ours.delete, floor.delete, "the bare API to delete", 1.15)

	heat, err := b.heat(cloud, n)
	if err != nil {
		return err
	}
	if err := race(cloud, n, ours, heat, 10); err != nil {
		return err
	}
	tofu, err := b.initTofu("openstack", env...)
	if err != nil {
		return err
	}
	limit := fmt.Sprint("-parallelism=", n)
	return race(cloud, n, ours, contestant{
		name:     "OpenTofu",
		create:   b.checked(tofu.command(n, "apply", "-auto-approve", limit), b.says(fmt.Sprintf("Resources: %d added", n), 1)),
		noChange: b.checked(tofu.command(n, "plan", limit), b.says("No changes.", 1)),
		delete:   b.checked(tofu.command(n, "destroy", "-auto-approve", limit), b.says(fmt.Sprintf("Resources: %d destroyed", n), 1)),
	}, noGoal)
}

// race runs a peer, and compares each stage with plan's.
func race(c *cloud, n int, ours life, peer contestant, noChangeGoal float64) error {
	theirs, err := live(c, n, c.untilUnlisted(peer))
	if err != nil {
		return err
	}
	aheadOf(ours.create, theirs.create, peer.name+" to create", noGoal)
	aheadOf(ours.noChange, theirs.noChange, peer.name+" to find no change", noChangeGoal)
	aheadOf(ours.delete, theirs.delete, peer.name+" to delete", noGoal)
	return nil
}
