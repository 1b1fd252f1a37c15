package ansible

import (
	"strings"

	"github.com/plan/plan/compiler/convert/internal/declare"
	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/jinja"
	"github.com/plan/plan/schema/lxd"
)

func lxdModules() []*module {
	return []*module{
		{[]string{"lxd_container"}, lxd.InstanceKind, connectLXD, convertInstance, map[string]string{"addresses.eth0.0": "ipv4"}},
		{[]string{"lxd_profile"}, lxd.ProfileKind, connectLXD, convertProfile, nil},
		{[]string{"lxd_project"}, lxd.ProjectKind, connectLXD, convertProject, nil},
		{[]string{"lxd_storage_pool"}, lxd.PoolKind, connectLXD, convertPool, nil},
		{[]string{"lxd_storage_volume"}, lxd.VolumeKind, connectLXD, convertLXDVolume, nil},
		{[]string{"lxd_network"}, lxd.NetworkKind, connectLXD, convertLXDNetwork, nil},
	}
}

const (
	defaultSocket = draft.Text("unix:/var/lib/lxd/unix.socket")
	snapSocket    = draft.Text("unix:/var/snap/lxd/common/lxd/unix.socket")
)

func connectLXD(c *call) {
	address, snap := c.Or(defaultSocket, "url"), c.Or(snapSocket, "snap_url")
	if draft.Same(address, defaultSocket) {
		address = snap
	}
	isSocket := declare.IsSocket(address)
	switch {
	case isSocket && c.scope.host != "":
		remote, _ := c.scope.ask("remote", "The lxc remote that leads to the LXD of "+c.scope.host+", where Ansible runs the tasks.", c.At)
		c.Set("remote", draft.Computed(symbolOf(remote, nil)))
	case !draft.Same(address, snapSocket):
		c.Set("address", draft.Map(jinja.Plain(address), socketPath))
	}
	if isSocket {
		c.Ignore("client_cert", "cert_file", "client_key", "key_file")
	} else {
		c.Need("cert", declare.Text, "client_cert", "cert_file")
		c.Need("key", declare.Text, "client_key", "key_file")
		c.scope.finishing = append(c.scope.finishing, func() {
			if !c.made.isLeftOut() {
				c.scope.say("Ansible does not check the certificate of an LXD server, and plan does: add fingerprint to the connection if that is self-signed.")
			}
		})
	}
	if project := c.Take("project"); !draft.Same(project, draft.Text("default")) {
		c.Need("project", declare.Text, "project")
	}
}

// socketPath drops the "unix:" that Ansible puts before a path.
func socketPath(address draft.Expr) draft.Expr {
	parts, isJoined := address.(draft.Concat)
	if !isJoined {
		parts = draft.Concat{address}
	}
	start, isKnown := parts[0].(draft.Text)
	switch {
	case !isKnown:
		draft.Suppose(address, defaultSocket)
		return draft.Codef(draft.TextType, `strings.TrimPrefix(%s, "unix:")`, address)
	case strings.HasPrefix(string(start), "unix://"):
		return address
	}
	return draft.Join(draft.Text(strings.TrimPrefix(string(start), "unix:")), parts[1:])
}

func convertInstance(c *call) {
	c.state(word{"started", "running"}, word{"stopped", "stopped"}, word{"frozen", "frozen"}, word{"restarted", "running"})
	if draft.Same(c.Take("state"), draft.Text("restarted")) {
		c.Fields.LeaveOut("state", draft.Gapf(c.At, "a spec does not restart at each run: use --restart"))
	}
	c.Need("type", declare.Text, "type")
	c.Instance()
	c.Need("target", declare.Text, "target")
	c.Copy("forceStop", draft.AsBool, "force_stop")
	c.Set("waitFor", draft.If(c.Flag(false, "wait_for_ipv4_addresses"), draft.Text("ipv4"), nil))
	c.Set("restartOnChange", draft.Bool(false))
	c.timeout()
	c.Ignore("wait_for_container", "ignore_volatile_options")
}

// describe reads what all of LXD's objects but instances have.
func (c *call) describe() {
	c.presence()
	c.Refuse("new_name")
	c.Copy("description", declare.Text, "description")
	c.Config()
}

func convertProfile(c *call) {
	c.describe()
	c.Need("devices", declare.AsIs, "devices")
	c.replaceUnless("merge_profile")
}

func convertProject(c *call) {
	c.describe()
	c.replaceUnless("merge_project")
}

// replaceUnless is for a module that writes the whole object, if it is given any of it.
func (c *call) replaceUnless(merge string) {
	merges := c.Flag(false, merge)
	if c.Take("config", "devices") != nil {
		c.Exclusive(draft.Not(merges))
	}
	c.BuiltIn(c.made.name)
}

func convertPool(c *call) {
	c.Need("driver", declare.Text, "driver")
	c.describe()
}

func convertLXDVolume(c *call) {
	c.Need("pool", declare.Text, "pool")
	c.Need("contentType", declare.Text, "content_type")
	c.Need("target", declare.Text, "target")
	c.Usual(draft.Text("custom"), "type")
	c.Refuse("type", "source")
	c.describe()
}

func convertLXDNetwork(c *call) {
	c.Need("type", declare.Text, "type")
	c.describe()
}
