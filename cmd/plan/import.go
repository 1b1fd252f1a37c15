package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plan/plan/compiler/specgen"
	"github.com/plan/plan/executor"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/host"
	"github.com/plan/plan/schema/kinds"
)

func (a *app) importCommand() *cobra.Command {
	var stack string
	var settings []string
	sources := importSources()
	command := &cobra.Command{
		Use:   "import " + strings.Join(schema.SortedKeys(sources), "|") + " [NAME...]",
		Short: "Print a spec that adopts what is already running",
		Long: `Look at a platform, change nothing, and print a spec with adopt: true for every
object there, or for those with the given names. Defaults and what the server
made by itself are left out, and so is what another stack manages.

Values that look like secrets become references to environment variables. That
is a guess from names and shapes: read the spec before you publish it.`,
		Example: `  plan import bridge > spec.cue
  plan import lxd web db --set project=shop > spec.cue
  plan import openstack --set cloud=prod --stack prod > spec.cue
  plan compile --live spec.cue > plan.json`,
		Args: arguments(1, -1, "a platform: "+strings.Join(schema.SortedKeys(sources), ", ")),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return schema.SortedKeys(sources), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(command *cobra.Command, args []string) error {
			platform := sources[args[0]]
			if platform == nil {
				return usageError("cannot import %q: %s", args[0], schema.Suggest(args[0], schema.SortedKeys(sources)))
			}
			if !schema.ValidAddress(stack) || strings.Contains(stack, "/") {
				return usageError("%q cannot be a stack's name: use letters, digits, \"_\" and \"-\"", stack)
			}
			connection, err := connectionFrom(platform, settings)
			if err != nil {
				return err
			}
			resources, err := executor.Survey(command.Context(), withDefaults(platform, connection))
			if err != nil {
				return err
			}
			if names := args[1:]; len(names) > 0 {
				if resources, err = selectNames(names, resources); err != nil {
					return err
				}
			}
			spec, err := specgen.Write(stack, connection, resources)
			if err != nil {
				return err
			}
			return a.printImport(spec)
		},
	}
	command.Flags().StringVar(&stack, "stack", "imported", "the `name` of the spec's stack")
	command.Flags().StringArrayVar(&settings, "set", nil, "a `field=value` of the connection, as plan schema lists them")
	return command
}

// importSources returns the platforms by the word that selects them.
func importSources() map[string]*schema.Platform {
	sources := map[string]*schema.Platform{}
	for _, platform := range kinds.Platforms() {
		sources[platform.Name] = platform
	}
	delete(sources, host.Platform.Name)
	sources["bridge"] = host.Platform
	return sources
}

func connectionFrom(platform *schema.Platform, settings []string) (schema.Connection, error) {
	connection := schema.Connection{Kind: platform.Name, Props: schema.Props{}}
	if platform.Connection == nil {
		if len(settings) > 0 {
			return connection, usageError("--set: the %s platform has no connection: it is the machine that runs plan", platform.Name)
		}
		return connection, nil
	}
	fields := slices.DeleteFunc(slices.Clone(platform.Connection.Fields()), func(f *schema.Field) bool { return f.Name == "kind" })
	var problems schema.Problems
	report := schema.Report{Address: "--set", Problems: &problems}
	for _, setting := range settings {
		name, text, found := strings.Cut(setting, "=")
		path := schema.Path{name}
		if field := fields.Get(name); !found {
			report.Error(nil, "a setting has no value", "write --set field=value")
		} else if field == nil {
			report.Error(path, "unknown field", schema.Suggest(name, fields.Names()))
		} else if value, err := settingValue(field, text); err != nil {
			report.Error(path, err.Error(), "")
		} else {
			connection.Props[name] = value
		}
	}
	for _, field := range fields {
		if field.Required && connection.Props[field.Name] == nil {
			report.Error(schema.Path{field.Name}, "is required", fmt.Sprintf("add --set %s=…", field.Name))
		}
	}
	if len(problems) == 0 && len(settings) > 0 && platform.CheckConnection != nil {
		platform.CheckConnection(withDefaults(platform, connection), report)
	}
	if err := problems.Err(); err != nil {
		return connection, &exit{exitUsage, err}
	}
	return connection, nil
}

func withDefaults(platform *schema.Platform, connection schema.Connection) schema.Connection {
	if len(connection.Props) > 0 {
		connection.Props = maps.Clone(connection.Props)
		platform.Connection.Fields().Fill(connection.Props)
	}
	return connection
}

// settingValue reads text as a value of the field's type. Its errors do not repeat the text, which may be a secret.
func settingValue(field *schema.Field, text string) (any, error) {
	switch kind, _, _ := strings.Cut(field.Type, " "); {
	case kind == "string":
		_, err := schema.ParseTemplate(text)
		return text, err
	case kind == "bool" && (text == "true" || text == "false"):
		return text == "true", nil
	case kind == "int":
		if number, err := strconv.Atoi(text); err == nil {
			return float64(number), nil
		}
	case slices.Contains(strings.Split(field.Type, " | "), strconv.Quote(text)):
		return text, nil
	}
	return nil, fmt.Errorf("must be %s", field.Type)
}

func selectNames(names []string, resources []*schema.Resource) ([]*schema.Resource, error) {
	present := map[string]bool{}
	for _, resource := range resources {
		present[resource.Name] = true
	}
	var problems schema.Problems
	for _, name := range names {
		if !present[name] {
			problems = append(problems, schema.Problem{Address: name, Message: "nothing has this name", Hint: schema.Suggest(name, schema.SortedKeys(present))})
		}
	}
	return slices.DeleteFunc(resources, func(r *schema.Resource) bool { return !slices.Contains(names, r.Name) }), problems.Err()
}

func (a *app) printImport(spec *specgen.Spec) error {
	for _, problem := range spec.LeftOut.Sorted() {
		a.say("left out: %s", problem.Error())
	}
	if spec.Resources == 0 {
		return errors.New("found nothing to import")
	}
	if _, err := a.stdout.Write(spec.CUE); err != nil {
		return err
	}
	if len(spec.Secrets) > 0 {
		a.say("These values look like secrets and are not in the spec. Set each variable to the value in use:")
	}
	for _, secret := range spec.Secrets {
		a.say("  %s for %s", secret.Variable, schema.Printable(secret.Field))
	}
	a.say("Resources to adopt: %d. Next, compile this spec with --live.", spec.Resources)
	return nil
}
