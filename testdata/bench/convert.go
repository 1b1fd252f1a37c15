package main

import (
	"fmt"
	"strings"
)

// A foreignFile is a file of another tool, with one entry for each machine.
type foreignFile struct {
	tool, name  string
	head, entry string
	// kind is what the spec has for each entry.
	kind string
}

var foreignFiles = []foreignFile{
	{
		tool: "heat", name: "stack.yaml", kind: "openstack.server",
		head:  "heat_template_version: 2018-08-31\nresources:\n",
		entry: "  m%d:\n    type: OS::Nova::Server\n    properties: {name: m%[1]d, image: debian, flavor: small, networks: [{network: private}]}\n",
	},
	{
		tool: "ansible", name: "site.yml", kind: "lxd.instance",
		head:  "- hosts: localhost\n  tasks:\n",
		entry: "    - community.general.lxd_container: {name: m%d, state: started, source: {type: image, alias: debian}}\n",
	},
	{
		tool: "salt", name: "site.sls", kind: "lxd.instance",
		entry: "m%d:\n  lxd_container.present:\n    - running: True\n    - source: debian\n",
	},
}

func (b *bench) convert() error {
	return b.grow("convert", b.growthSizes, wallClock, func(n int) (steps []step) {
		for _, file := range foreignFiles {
			steps = append(steps, step{file.tool, func() (sample, error) { return b.convertFile(file, n) }})
		}
		return steps
	})
}

func (b *bench) convertFile(file foreignFile, n int) (sample, error) {
	var text strings.Builder
	text.WriteString(file.head)
	for i := range n {
		fmt.Fprintf(&text, file.entry, i)
	}
	if err := b.write(file.name, text.String()); err != nil {
		return sample{}, err
	}
	return b.checked(b.planCommand("convert "+file.tool+" "+file.name), b.says(`"`+file.kind+`"`, n))()
}
