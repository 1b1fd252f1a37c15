//go:build lab

package e2e

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"github.com/plan/plan/cmd/plan/internal/cli"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
)

// notPlanted are the string fields, by kind, that reach no server as free text.
var notPlanted = map[string][]string{
	"lxd.image":         {"timeout"},
	"lxd.instance":      {"migrateFrom", "copiedTo"}, // the labels of connections
	"openstack.network": {"cidr"},                    // short for a public field
	"openstack.server":  {"network", "timeout"},      // short for a public field; a duration
	"decort.cluster":    {"timeout"},

	"openstack.loadBalancer": {"timeout"},
}

// onlyAsSecrets are the fields, by kind, that the platform takes at creation and that nobody can set afterwards.
var onlyAsSecrets = map[string][]string{
	"lxd.instance":     {"source.properties", "source.copy", "source.server", "source.remote", "source.certificate", "commands.run", "commands.env", "commands.unless"},
	"lxd.image":        {"source.properties", "source.server", "source.remote", "source.certificate"},
	"openstack.server": {"imageExclude", "flavorInclude", "userData", "schedulerHints"},
	"decort.cluster":   {"additionalSANs", "initConfig", "clusterConfig", "kubeletConfig", "kubeProxyConfig", "joinConfig", "oidcCert"},
}

// commandsWithoutInput read no secret, state or server, save ci, which passes on what other commands print. TestLabMonth searches that.
var commandsWithoutInput = []string{"init", "schema", "version", "completion", "help", "convert", "ci"}

func plantedByHand(kind, field string) string   { return kind + " " + field + " set by hand" }
func plantedAsSecret(kind, field string) string { return kind + " " + field + " as a secret" }

var takesString = regexp.MustCompile(`\bstring\b`)

// freeTextFields returns the paths of the fields that take text and are not declared public. One with free keys counts as one field.
func freeTextFields(kind *schema.Kind, at schema.Path, fields schema.Fields) []schema.Path {
	var paths []schema.Path
	for _, field := range fields {
		path := append(slices.Clone(at), field.Name)
		switch {
		case kind.Publishes(path):
		case len(field.Fields) > 0 && !field.Open:
			paths = append(paths, freeTextFields(kind, path, field.Fields)...)
		case field.Open || takesString.MatchString(field.Type):
			paths = append(paths, path)
		}
	}
	return paths
}

// noteSecretFields notes the free-text fields in which plan.json has a secret.
func (p *planting) noteSecretFields(ts *testscript.TestScript) {
	for _, resource := range readLastPlan(ts).Resources {
		kind := kinds.Get(resource.Kind)
		for _, path := range freeTextFields(kind, nil, kind.Fields()) {
			if hasSecretAt(resource.Props, path) {
				p.done[plantedAsSecret(kind.Name, strings.Join(path, "."))] = true
			}
		}
	}
}

func hasSecretAt(value any, path schema.Path) bool {
	if len(path) == 0 {
		return schema.BearsSecret(value)
	}
	if list, ok := value.([]any); ok {
		return slices.ContainsFunc(list, func(item any) bool { return hasSecretAt(item, path) })
	}
	return hasSecretAt(path[:1].Lookup(value), path[1:])
}

// covered PLATFORM checks that the script has planted every free-text field of the platform's kinds in both ways, and has run every command.
func (p *planting) covered(ts *testscript.TestScript, args []string) {
	needed := commandPaths(cli.Commands())
	for _, kind := range kinds.Platform(args[0]).Kinds {
		for _, path := range freeTextFields(kind, nil, kind.Fields()) {
			field := strings.Join(path, ".")
			isProbe := path[0] == schema.ReadyField // no server keeps it; lxd/ready has a secret in one
			if slices.Contains(notPlanted[kind.Name], field) || isProbe {
				continue
			}
			needed = append(needed, plantedAsSecret(kind.Name, field))
			if !slices.Contains(onlyAsSecrets[kind.Name], field) {
				needed = append(needed, plantedByHand(kind.Name, field))
			}
		}
	}
	if missing := slices.DeleteFunc(needed, func(name string) bool { return p.done[name] }); len(missing) > 0 {
		ts.Fatalf("the script leaves out:\n%s", strings.Join(missing, "\n"))
	}
}

func commandPaths(parent *cobra.Command) []string {
	var paths []string
	for _, command := range parent.Commands() {
		switch {
		case slices.Contains(commandsWithoutInput, command.Name()):
		case command.HasSubCommands():
			paths = append(paths, commandPaths(command)...)
		default:
			paths = append(paths, command.CommandPath())
		}
	}
	return paths
}
