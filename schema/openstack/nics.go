package openstack

import (
	"fmt"
	"strings"

	"github.com/plan/plan/schema"
)

// A NIC is one interface of a server. It has a Network or a Port.
type NIC struct {
	Network string `json:"network,omitzero"`
	Port    string `json:"port,omitzero"`
	FixedIP string `json:"fixedIP,omitzero"`
	Tag     string `json:"tag,omitzero"`
}

// expandNICs brings each form of nics to a list of structs.
func expandNICs(props schema.Props, report schema.Report) {
	items, isList := props["nics"].([]any)
	if !isList && props["nics"] != nil {
		items = []any{props["nics"]}
	}
	var nics []any
	reported := len(*report.Problems)
	for _, item := range items {
		switch item := item.(type) {
		case string:
			for _, nic := range parseNICs(item, report) {
				nic.FixedIP = schema.CanonicalIP(nic.FixedIP)
				nics = append(nics, schema.PropsOf(nic))
			}
		case schema.Props:
			nics = append(nics, item)
		}
	}
	if props["nics"] != nil && len(nics) == 0 && len(*report.Problems) == reported {
		report.Error(schema.Path{"nics"}, "is empty", "name a network or a port, or leave it out to let Nova pick a network")
	}
	props["nics"] = nics
}

// parseNICs reads "net-name=a,tag=t,port-id=b": a network or port begins a NIC, and the other keys describe the latest.
func parseNICs(text string, report schema.Report) []NIC {
	path := schema.Path{"nics"}
	var nics []NIC
	for _, pair := range schema.SplitCommas(text) {
		key, value, _ := strings.Cut(pair, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		if value == "" {
			report.Error(path, fmt.Sprintf("%q is not key=value", pair), `write it like "net-name=private"`)
			continue
		}
		switch key {
		case "net-id", "net-name":
			nics = append(nics, NIC{Network: value})
		case "port-id", "port-name":
			nics = append(nics, NIC{Port: value})
		case "tag", "v4-fixed-ip", "v6-fixed-ip":
			if len(nics) == 0 {
				report.Error(path, key+" comes before any network or port", "put it after the one that it describes")
				continue
			}
			field := &nics[len(nics)-1].FixedIP
			if key == "tag" {
				field = &nics[len(nics)-1].Tag
			}
			if *field != "" {
				report.Error(path, fmt.Sprintf("%q is one too many for its NIC", pair), "a NIC takes one tag and one fixed address")
			}
			*field = value
		default:
			report.Error(path, fmt.Sprintf("unknown key %q", key),
				schema.Suggest(key, []string{"net-id", "net-name", "port-id", "port-name", "tag", "v4-fixed-ip", "v6-fixed-ip"}))
		}
	}
	return nics
}

func checkNICs(nics []NIC, report schema.Report) {
	tags := map[string]bool{}
	for i, nic := range nics {
		path := child(schema.Path{"nics"}, i)
		switch {
		case nic.Network == "" && nic.Port == "":
			report.Error(path, "names neither a network nor a port", "add one of the two")
		case nic.Network != "" && nic.Port != "":
			report.Error(child(path, "port"), "cannot be given with network", "remove one of the two")
		case nic.Port != "" && nic.FixedIP != "":
			report.Error(child(path, "fixedIP"), "cannot be given with port", "a port has its address already")
		}
		if nic.Tag == "" {
			continue
		}
		checkTag(nic.Tag, child(path, "tag"), report)
		if tags[nic.Tag] {
			report.Error(child(path, "tag"), fmt.Sprintf("another NIC has the tag %q", nic.Tag), "give each its own")
		}
		tags[nic.Tag] = true
	}
}
