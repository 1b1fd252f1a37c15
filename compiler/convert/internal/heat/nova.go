package heat

import (
	"slices"
	"strconv"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/schema/openstack"
)

const (
	serverType = "OS::Nova::Server"
	volumeType = "OS::Cinder::Volume"
)

func novaTypes() map[string]resourceType {
	return map[string]resourceType{
		serverType:                        {openstack.ServerKind, convertServer, serverAttribute},
		"OS::Nova::KeyPair":               {openstack.KeypairKind, convertKeypair, keypairAttribute},
		"OS::Nova::ServerGroup":           {openstack.ServerGroupKind, convertServerGroup, nil},
		"OS::Nova::FloatingIP":            {openstack.FloatingIPKind, convertFloatingIP, floatingIPAttribute},
		"OS::Nova::FloatingIPAssociation": {"", convertAssociation, nil},
		volumeType:                        {openstack.VolumeKind, convertVolume, volumeAttribute},
		"OS::Cinder::VolumeAttachment":    {"", convertAttachment, nil},
	}
}

func convertServer(r *resource) {
	r.copy("name", r.optional, "name")
	r.need("image", r.optional, "image")
	r.need("flavor", text, "flavor")
	r.copy("keyName", r.optional, "key_name")
	r.copy("availabilityZone", r.optional, "availability_zone")
	r.copy("securityGroups", func(groups draft.Expr) draft.Expr { return unlessEmptyList(texts(groups)) }, "security_groups")
	if nics, _ := itemsOf(r.given.Get("networks")); len(nics) == 1 && constant(follow(nics[0], []draft.Expr{draft.Text("allocate_network")})) == "auto" {
		r.fields.LeaveOut("allocate_network", draft.Gapf(r.find("networks").At, "the server joins the project's only network, and none is made for it"))
	} else {
		r.need("nics", func(nics draft.Expr) draft.Expr { return r.structs(r.readNIC)(each(nics, withItsPort)) }, "networks")
	}
	autoIP := r.fields.Add("autoIP", draft.Bool(false))
	r.parts = &parts{}
	r.finishing = append(r.finishing, func() {
		if len(r.parts.list.Entries) > 0 {
			extend(r.fields, "volumes", r.parts.list.Entries...)
		}
		if r.fields.Find("floatingIPs") != nil {
			autoIP.Value = nil
		}
	})
	for _, name := range []string{"block_device_mapping", "block_device_mapping_v2"} {
		r.readDisks(name)
	}
	r.within("scheduler_hints", func(hints *properties) {
		hints.need("serverGroup", text, "group")
		if others := hints.unread(); len(others) > 0 {
			hints.fields.Add("schedulerHints", &draft.Struct{Entries: others})
		}
	})
	r.copy("meta", metadata, "metadata")
	r.copy("tags", texts, "tags")
	r.copy("configDrive", draft.AsBool, "config_drive")
	r.readUpdatePolicies()
	r.readUserData()
}

// unlessEmptyList converts a list that Heat takes for unset if it is empty.
func unlessEmptyList(list draft.Expr) draft.Expr {
	return draft.Map(list, func(list draft.Expr) draft.Expr {
		if items, isPlain := itemsOf(list); isPlain && len(items) == 0 {
			return nil
		} else if isPlain && !slices.ContainsFunc(items, func(item draft.Expr) bool { _, isChoice := item.(draft.Choice); return isChoice }) {
			return list
		}
		return draft.If(draft.Codef(draft.BoolType, "len(%s) > 0", list), list, nil)
	})
}

// withItsPort puts a NIC that names only a port under that port's condition.
func withItsPort(nic draft.Expr) draft.Expr {
	given, isWritten := nic.(*draft.Struct)
	if !isWritten || len(given.Entries) != 1 {
		return nic
	}
	if port, isChoice := given.Get("port").(draft.Choice); isChoice && port.Else == nil {
		return draft.If(port.Condition, &draft.Struct{Entries: []*draft.Entry{given.Entries[0].With(port.Then)}}, nil)
	}
	return nic
}

func (r *resource) readNIC(nic *properties) {
	network, subnet, hasAddress := nic.take("network", "uuid"), nic.given.Get("subnet"), nic.given.Get("fixed_ip") != nil
	switch {
	case nic.given.Get("port") != nil:
		nic.need("port", nic.optional, "port")
		nic.take("subnet")
	case subnet != nil && (network == nil || resourceOf(subnet, subnetType) != nil):
		nic.fields.Add("network", r.networkOf(nic.take("subnet"), hasAddress))
	default:
		nic.fields.Add("network", text(network))
	}
	if hasAddress { // it tells the subnet
		nic.take("subnet")
		nic.need("fixedIP", nic.optional, "fixed_ip")
	}
	nic.copy("tag", nic.optional, "tag")
	if entry := nic.find("floating_ip"); entry != nil {
		extend(r.fields, "floatingIPs", &draft.Entry{Name: entry.Name, At: entry.At, Value: r.addressOf(entry.Value)})
	}
}

// readDisks reads either version of a server's block devices.
func (r *resource) readDisks(name string) {
	entry := r.find(name)
	if entry == nil {
		return
	}
	disks, isPlain := itemsOf(entry.Value)
	if !isPlain || slices.ContainsFunc(disks, func(disk draft.Expr) bool { _, isWritten := disk.(*draft.Struct); return !isWritten }) {
		r.fail(notWrittenOut(entry.Value, entry.At))
		return
	}
	for i, given := range disks {
		disk := newProperties(r.template, given.(*draft.Struct))
		newVolume := disk.fields
		disk.fields = r.fields
		index := disk.fixed("boot_index")
		isFirstDevice := index == "" && strings.HasSuffix(constant(disk.given.Get("device_name")), "da")
		disk.usual("device_type", draft.Text("disk"))
		switch {
		case index == "0" || isFirstDevice:
			r.readBootDisk(&disk)
		case disk.given.Get("swap_size") != nil || disk.given.Get("ephemeral_size") != nil: // it is left out by those names
		case disk.given.Get("volume_id") != nil:
			disk.usual("delete_on_termination", draft.Bool(false))
			extend(r.fields, "volumes", &draft.Entry{Name: name, At: entry.At, Value: text(disk.take("volume_id"))})
		default:
			if r.Adopt && r.fields.Find("newVolumes") == nil { // nothing tells which of the server's volumes they are
				extend(r.fields, "ignoreChanges", &draft.Entry{Value: draft.Text("newVolumes")})
			}
			disk.fields = newVolume
			disk.fields.Add("name", draft.Text("disk"+strconv.Itoa(i+1)))
			disk.need("size", draft.AsNumber, "volume_size")
			disk.need("image", text, "image", "image_id")
			disk.need("snapshot", text, "snapshot_id")
			disk.copy("terminate", draft.AsBool, "delete_on_termination")
			extend(r.fields, "newVolumes", &draft.Entry{Name: name, At: entry.At, Value: disk.fields})
		}
		disk.finish()
	}
}

func (r *resource) readBootDisk(disk *properties) {
	disk.take("device_name")
	r.fields.Entries = slices.DeleteFunc(r.fields.Entries, func(field *draft.Entry) bool { return field.Key == "image" })
	switch {
	case disk.given.Get("volume_id") != nil:
		disk.need("bootVolume", text, "volume_id")
		disk.take("volume_size")
		own := resourceOf(disk.given.Get("volume_id"), volumeType)
		if goesAnyway := own != nil && own.fields.Get("retain") == nil; goesAnyway && disk.given.Get("delete_on_termination") != nil {
			disk.take("delete_on_termination")
			r.fields.Find("bootVolume").Doc = "The volume is deleted with the stack, and not with the server."
			return
		}
	case disk.given.Get("snapshot_id") != nil && r.Adopt:
		r.fail(draft.Gapf(r.at, "Heat does not list the volume that it boots from: take the two over with plan import"))
	case disk.given.Get("snapshot_id") != nil:
		volume, key := r.companion("root", openstack.VolumeKind)
		volume.Add("snapshot", text(disk.take("snapshot_id")))
		volume.Add("size", r.sizeOf(disk.take("volume_size")))
		volume.Add("retain", draft.Not(draft.First(draft.AsBool(disk.take("delete_on_termination")), draft.Bool(false))))
		r.fields.Add("bootVolume", draft.Out(key, "id"))
		return
	default:
		r.fields.Add("image", text(draft.First(disk.take("image", "image_id"), r.given.Get("image"))))
		r.fields.Add("bootFromVolume", draft.Bool(true))
		disk.need("volumeSize", draft.AsNumber, "volume_size")
	}
	disk.copy("terminateVolume", draft.AsBool, "delete_on_termination")
}

func (r *resource) readUpdatePolicies() {
	r.usual("flavor_update_policy", draft.Text("RESIZE"))
	r.usual("image_update_policy", draft.Text("REPLACE"))
	r.usual("user_data_update_policy", draft.Text("REPLACE"))
	for _, name := range []string{"image_update_policy", "user_data_update_policy"} {
		if constant(r.given.Get(name)) == "REBUILD" && r.take(name) != nil && r.fields.Find("replaceBy") == nil {
			r.fields.Add("replaceBy", draft.Text("rebuild"))
		}
	}
	if constant(r.given.Get("user_data_update_policy")) == "IGNORE" {
		r.take("user_data_update_policy")
		extend(r.fields, "ignoreChanges", &draft.Entry{Value: draft.Text("userData")})
	}
}

// readUserData passes the text on as it is. By default Heat wraps it, for its own tools in the guest, and those then run it as a script.
func (r *resource) readUserData() {
	format := constant(r.take("user_data_format"))
	r.usual("software_config_transport", draft.Text("POLL_SERVER_CFN"))
	r.copy("userData", func(data draft.Expr) draft.Expr {
		data = r.optional(data)
		usesTools := false
		draft.Rewrite(data, func(part draft.Expr) draft.Expr {
			if file, isFile := part.(draft.Handle); isFile {
				part = file.Value
			}
			usesTools = usesTools || strings.Contains(constant(part), "cfn-")
			return part
		})
		if usesTools && format != "RAW" {
			return draft.Flawed{Value: data, Gap: draft.Gap{Why: "the cfn tools that it calls get no metadata without Heat"}}
		}
		return data
	}, "user_data")
	if field := r.fields.Find("userData"); field != nil && format != "RAW" && format != "SOFTWARE_CONFIG" {
		field.Doc = "Heat wrapped this for its cfn tools. Now cloud-init gets it as it is."
	}
}

// A serverPort stands for the port that Nova makes for a server.
type serverPort struct{ server *resource }

func serverAttribute(r *resource, path attributePath) draft.Expr {
	nics := entriesOf(r.fields.Get("nics"))
	hasOneNIC := len(nics) <= 1
	if len(nics) == 1 && len(path) > 1 {
		own, asked := constant(follow(nics[0].Value, []draft.Expr{draft.Text("network")})), constant(path[1])
		hasOneNIC = own == "" || asked == "" || own == asked
	}
	switch {
	case path.is("first_address"), hasOneNIC && path.is("networks/*/0", "addresses/*/0/addr"):
		return r.out("ipv4")
	case hasOneNIC && path.is("addresses/*/0/port"):
		return draft.First(r.firstPort(), draft.Handle{Value: draft.Gap{Why: "the port that Nova makes for " + r.name + " has no id in plan"}, Of: serverPort{r}})
	}
	return nil
}

// firstPort returns the port that a server's first NIC names, or nil.
func (r *resource) firstPort() draft.Expr {
	nics, _ := itemsOf(r.fields.Get("nics"))
	if nic, isWritten := draft.First(nics...).(*draft.Struct); isWritten {
		return nic.Get("port")
	}
	return nil
}

func convertKeypair(r *resource) {
	r.copy("name", text, "name")
	r.usual("type", draft.Text("ssh"))
	r.take("save_private_key")
	r.id = r.out("name")
	if r.given.Get("public_key") != nil {
		r.need("publicKey", text, "public_key")
		return
	}
	r.fields.Add("publicKey", r.generated("public key", " | sshPublicKey"))
}

func keypairAttribute(r *resource, path attributePath) draft.Expr {
	switch {
	case path.is("public_key"):
		return r.fields.Get("publicKey")
	case path.is("private_key") && r.given.Get("public_key") == nil:
		return r.generated("private key", " | sshPrivateKey")
	}
	return nil
}

func convertServerGroup(r *resource) {
	r.copy("name", r.optional, "name")
	policies := draft.First(r.take("policies"), draft.ListOf(draft.Text("anti-affinity")))
	r.fields.Add("policy", follow(policies, []draft.Expr{draft.Int(0)}))
	r.within("rules", func(rules *properties) { rules.need("maxPerHost", draft.AsNumber, "max_server_per_host") })
}

func convertVolume(r *resource) {
	if source := r.find("source_volid", "backup_id"); source != nil { // an empty volume must not pass for the copy
		r.fail(draft.Gapf(source.At, "%s has no counterpart", source.Name))
		return
	}
	r.copy("name", r.optional, "name")
	r.copy("description", r.optional, "description")
	r.fields.Add("size", r.sizeOf(r.take("size")))
	r.copy("type", r.optional, "volume_type")
	r.copy("availabilityZone", r.optional, "availability_zone")
	r.need("image", r.optional, "image", "imageRef")
	r.need("snapshot", r.optional, "snapshot_id")
	r.copy("meta", metadata, "metadata")
	r.usual("read_only", draft.Bool(false))
	r.usual("multiattach", draft.Bool(false))
}

func (r *resource) sizeOf(given draft.Expr) draft.Expr {
	if given == nil {
		return r.ask("size", draft.NumberType, "the size in GB of the volume of "+r.name)
	}
	return draft.AsNumber(given)
}

func volumeAttribute(r *resource, path attributePath) draft.Expr {
	switch {
	case path.is("size"):
		return r.fields.Get("size")
	case path.is("display_description"):
		return r.fields.Get("description")
	}
	return nil
}

func convertAttachment(r *resource) {
	if volumes := r.join(r.take("instance_uuid"), "server", serverType); volumes != nil {
		if device := constant(r.given.Get("mountpoint")); device != "" { // Nova's libvirt driver ignores it
			r.take("mountpoint")
			r.description = "Heat asked for " + device + ". On KVM, Nova chooses the device itself, for Heat as for plan."
		}
		volumes.list.Entries = append(volumes.list.Entries, r.entry(text(r.take("volume_id"))))
	}
}
