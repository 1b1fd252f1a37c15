package salt

import (
	"net/netip"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/declare"
	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/schema/host"
	"github.com/plan/plan/schema/lxd"
)

// A call is the work on one name of a state.
type call struct {
	*declare.Arguments
	resource *declare.Resource
}

type function struct {
	kind    string
	convert func(*call)
}

var functions = map[string]function{
	"lxd_container.present":   {lxd.InstanceKind, convertContainer},
	"lxd_container.running":   {lxd.InstanceKind, convertRunning},
	"lxd_container.stopped":   {lxd.InstanceKind, func(c *call) { c.runState("stopped", "forceStop", "kill", false) }},
	"lxd_container.frozen":    {lxd.InstanceKind, func(c *call) { c.runState("frozen", "startToFreeze", "start", true) }},
	"lxd_container.absent":    {lxd.InstanceKind, func(c *call) { c.runState("absent", "stopToDelete", "stop", false) }},
	"lxd_container.migrated":  {lxd.InstanceKind, convertMigrated},
	"lxd_profile.present":     {lxd.ProfileKind, convertProfile},
	"lxd_profile.absent":      {lxd.ProfileKind, func(c *call) { c.start("absent") }},
	"container_bridge.ensure": {host.BridgeKind, convertBridge},
}

// start reads what every state of LXD has.
func (c *call) start(state draft.Text) {
	c.connect(c.resource.Connection, "")
	c.Set("state", state)
}

// connect reads the arguments that start with a prefix. Over a socket there is no certificate.
func (c *call) connect(connection *draft.Struct, prefix string) {
	a := c.Into(connection)
	a.Need("address", declare.Text, prefix+"remote_addr")
	if address := connection.Get("address"); address == nil || declare.IsSocket(address) {
		a.Ignore(prefix+"cert", prefix+"key", prefix+"verify_cert")
		return
	}
	a.Need("cert", declare.Text, prefix+"cert", "cert")
	a.Need("key", declare.Text, prefix+"key", "key")
	switch verify := a.Take(prefix+"verify_cert", "verify_cert"); {
	case draft.TypeOf(verify) == draft.TextType:
		a.Set("serverCert", verify)
	case !draft.Same(verify, draft.Bool(true)):
		a.Set("verifyCert", verify)
	}
}

func (c *call) runState(state draft.Text, field, argument string, otherwise bool) {
	c.start(state)
	c.Set(field, c.Flag(otherwise, argument))
}

func convertRunning(c *call) {
	c.start("running")
	c.Usual(draft.Bool(false), "restart")
}

func convertContainer(c *call) {
	c.connect(c.resource.Connection, "")
	if running := c.Take("running"); running == nil || draft.Same(running, draft.Text("None")) {
		c.Set("state", draft.Text("present"))
	} else {
		c.Set("state", draft.If(c.Flag(false, "running"), draft.Text("running"), draft.Text("stopped")))
	}
	c.Instance()
	c.Set("restartOnChange", c.Flag(false, "restart_on_change"))
	c.synchronize()
}

func convertProfile(c *call) {
	c.connect(c.resource.Connection, "")
	c.Copy("description", declare.Text, "description")
	c.Config()
	c.Need("devices", declare.AsIs, "devices")
	c.synchronize()
	c.BuiltIn(c.resource.Name)
}

// synchronize says what Salt does with keys and devices: it writes values as Python prints them, and removes all others but the device root.
func (c *call) synchronize() {
	if list, isList := c.Fields.Get("config").(*draft.List); isList {
		config := &draft.Struct{}
		for _, item := range list.Entries {
			key, _ := c.Engine.Select(c.At, item.Value, draft.Text("key")).(draft.Text)
			config.Append(&draft.Entry{Key: string(key), Name: string(key), At: c.At, Value: c.Engine.Select(c.At, item.Value, draft.Text("value"))})
		}
		c.Fields.Find("config").Value = config
	}
	for _, key := range fieldsOf(c.Fields.Get("config")) {
		if isFreeText := strings.HasPrefix(key.Key, "user.") || strings.HasPrefix(key.Key, "environment."); isFreeText && draft.TypeOf(key.Value) == draft.BoolType {
			key.Value = draft.AsText(key.Value)
		}
	}
	c.Exclusive(draft.Bool(true))
	if devices := (&draft.Struct{Entries: fieldsOf(c.Fields.Get("devices"))}); devices.Find("root") == nil && c.Fields.Find("exclusive") != nil {
		c.Set("ignoreChanges", draft.ListOf(draft.Text("devices.root")))
	}
}

func convertMigrated(c *call) {
	c.start("present")
	c.resource.MigratesFrom = &draft.Struct{}
	c.connect(c.resource.MigratesFrom, "src_")
	c.Set("migration", draft.If(c.Flag(false, "stop_and_start"), draft.Text("cold"), draft.Text("live")))
}

// convertBridge keeps the one interface that the state masquerades IPv4 on.
func convertBridge(c *call) {
	c.Need("cidr", declare.Text, "cidr")
	c.Need("mtu", draft.AsNumber, "mtu")
	cidr, _ := c.Take("cidr").(draft.Text)
	if network, err := netip.ParsePrefix(string(cidr)); err == nil && network.Addr().Is4() {
		masquerade := &draft.Struct{}
		masquerade.Add("uplink", draft.Text("eth0"))
		c.Set("masquerade", masquerade)
	}
}
