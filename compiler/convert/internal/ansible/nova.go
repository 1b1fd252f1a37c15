package ansible

import (
	"github.com/plan/plan/compiler/convert/internal/declare"
	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/jinja"
)

func convertServer(c *call) {
	c.state(word{"present", "present"})
	c.Copy("description", declare.Text, "description")
	if c.Take("boot_volume", "root_volume") == nil {
		c.Need("image", declare.Text, "image")
		c.Set("imageExclude", c.Or(draft.Text("(deprecated)"), "image_exclude"))
		need(c.Arguments, arg("bootFromVolume", draft.AsBool, "boot_from_volume"), arg("volumeSize", draft.AsNumber, "volume_size"))
	} else {
		c.Ignore("boot_from_volume")
	}
	need(c.Arguments, arg("bootVolume", declare.Text, "boot_volume", "root_volume"), arg("terminateVolume", draft.AsBool, "terminate_volume"),
		arg("flavor", declare.Text, "flavor"), arg("flavorRAM", draft.AsNumber, "flavor_ram"), arg("flavorInclude", declare.Text, "flavor_include"),
		arg("network", declare.Text, "network"), arg("nics", c.nics, "nics"), arg("securityGroups", commaList, "security_groups"))
	c.addresses()
	c.Copy("keyName", optionalText, "key_name")
	c.Copy("volumes", declare.Texts, "volumes")
	c.Copy("availabilityZone", optionalText, "availability_zone")
	c.Copy("configDrive", draft.AsBool, "config_drive")
	c.hints()
	c.Copy("meta", declare.AsIs, "metadata", "meta")
	c.Copy("tags", commaList, "tags")
	c.Copy("userData", declare.Text, "userdata", "user_data")
	c.Copy("wait", draft.AsBool, "wait")
	c.timeout()
}

// commaList is for a field that takes a text with commas too, as Ansible does.
func commaList(value draft.Expr) draft.Expr {
	if draft.TypeOf(value) == draft.TextType && !jinja.IsKnown(value) {
		return value
	}
	return declare.Texts(value)
}

func (c *call) addresses() {
	automatic := c.Flag(true, "auto_ip", "auto_floating_ip", "public_ip")
	need(c.Arguments, arg("floatingIPs", commaList, "floating_ips"), arg("floatingIPPools", commaList, "floating_ip_pools"),
		arg("deleteFloatingIPs", draft.AsBool, "delete_ips", "delete_fip"))
	if c.Take("floating_ips", "floating_ip_pools") == nil {
		c.Set("autoIP", automatic)
	}
	reuses := c.Flag(true, "reuse_ips")
	if allocates := c.Take("floating_ip_pools") != nil || c.Take("floating_ips") == nil && !draft.Same(automatic, draft.Bool(false)); allocates {
		c.Set("reuseIPs", reuses)
	}
}

func (c *call) nics(value draft.Expr) draft.Expr {
	if draft.TypeOf(value) == draft.TextType { // plan reads "net-name=a,port-id=b" too
		return value
	}
	if draft.Same(value, &draft.List{}) {
		return nil
	}
	return c.Each(func(nic draft.Expr) draft.Expr {
		if draft.TypeOf(nic) == draft.TextType {
			return nic
		}
		return c.Within(nic, func(nic *declare.Arguments) {
			need(nic, arg("network", declare.Text, "net-id", "net-name"), arg("port", declare.Text, "port-id", "port-name"),
				arg("fixedIP", declare.Text, "v4-fixed-ip", "v6-fixed-ip", "fixed_ip"), arg("tag", declare.Text, "tag"))
		})
	})(value)
}

// hints takes the server's group out of them, since that is a field of its own.
func (c *call) hints() {
	hints, isWritten := jinja.Plain(c.Take("scheduler_hints")).(*draft.Struct)
	if !isWritten {
		c.Need("schedulerHints", func(hints draft.Expr) draft.Expr { return c.Engine.Unfit(c.At, "a mapping", hints) }, "scheduler_hints")
		return
	}
	c.Set("serverGroup", hints.Get("group"))
	if drop(hints, "group"); len(hints.Entries) > 0 {
		c.Set("schedulerHints", hints)
	}
}

func convertKeypair(c *call) {
	c.openStackResource()
	switch file := c.Take("public_key_file"); {
	case c.Take("public_key") != nil:
		c.Need("publicKey", declare.Text, "public_key")
	case file != nil:
		c.Set("publicKey", c.scope.embed(c.Word("", "public_key_file"), c.At))
	default:
		c.Fail(draft.Gapf(c.At, "Nova would make the private key, which plan does not keep: give public_key"))
	}
}

func convertServerGroup(c *call) {
	c.openStackResource()
	c.Need("policy", declare.Text, "policy")
	c.Need("policy", func(policies draft.Expr) draft.Expr {
		return c.Engine.Select(c.At, declare.Texts(policies), draft.Int(0))
	}, "policies")
	if rules := c.Take("rules"); rules != nil {
		c.Include(rules, func(rules *declare.Arguments) { rules.Need("maxPerHost", draft.AsNumber, "max_server_per_host") })
	}
}

func convertVolume(c *call) {
	c.openStackResource()
	c.Refuse("volume") // an empty volume must not pass for the copy
	c.Copy("description", declare.Text, "description", "display_description")
	need(c.Arguments, arg("size", draft.AsNumber, "size"), arg("type", optionalText, "volume_type"),
		arg("image", optionalText, "image"), arg("snapshot", optionalText, "snapshot", "snapshot_id"))
	c.Copy("availabilityZone", optionalText, "availability_zone")
	c.Copy("meta", declare.AsIs, "metadata")
	c.Usual(draft.Bool(c.Take("image") != nil), "is_bootable", "bootable")
	c.Usual(draft.Bool(false), "is_multiattach")
}

func convertAttachment(c *call) {
	if c.belongTo("server", "server") {
		c.addTo("volumes", declare.Text(jinja.Plain(c.Take("volume"))))
	}
}

// convertFloatingIP gives the server an address in the place of the one that it would take by itself.
func convertFloatingIP(c *call) {
	if !c.belongTo("server", "server") {
		return
	}
	server := c.made.owner.fields
	c.Ignore("purge")
	reuses, network := c.Flag(false, "reuse"), c.Take("network")
	switch address := c.Take("floating_ip_address"); {
	case server.Get("floatingIPs") != nil || server.Get("floatingIPPools") != nil:
		c.Fail(draft.Gapf(c.At, "the server has a floating address already: add this one to its floatingIPs"))
	case address != nil:
		c.Set("floatingIPs", draft.ListOf(address))
	case network != nil:
		c.Set("floatingIPPools", draft.ListOf(network))
		c.Set("reuseIPs", reuses)
	default:
		c.Set("autoIP", draft.Bool(true))
		c.Set("reuseIPs", reuses)
	}
	if !c.setOn(server) {
		return
	}
	for _, field := range []string{"autoIP", "reuseIPs"} {
		if c.Fields.Find(field) == nil {
			drop(server, field)
		}
	}
}
