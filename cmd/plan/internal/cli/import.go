package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plan/plan/cmd/plan/internal/specgen"
	"github.com/plan/plan/executor"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/host"
	"github.com/plan/plan/schema/kinds"
)

func (a *app) importCommand() *cobra.Command {
	var stack string
	var reveal bool
	var settings []string
	sources := importSources()
	command := &cobra.Command{
		Use:   "import " + strings.Join(schema.SortedKeys(sources), "|") + " [NAME...]",
		Short: "Print a spec that adopts what is already running",
		Long: `Look at a platform, change nothing, and print a spec with adopt: true for every
object there, or for those with the given names. Defaults and what the server
made by itself are left out, and so is what another stack manages. An object that
others may rely on, as any bridge, gets retain: true unless it is named. One
that belongs to the whole server, as an LXD project, is left out unless named.

Free text, such as a variable, user data, metadata or a description, is not
printed. It is saved under secrets/STACK, in files that only you can read and
that git ignores, and the spec refers to them. So run plan in this folder.`,
		Example: `  plan import bridge > spec.cue
  plan import lxd web db --set project=shop > spec.cue
  plan import openstack --set cloud=prod --stack prod > spec.cue
  plan compile --live spec.cue > plan.json`,
		Args:              arguments(1, -1, "a platform: "+strings.Join(schema.SortedKeys(sources), ", ")),
		ValidArgsFunction: completePlatform(schema.SortedKeys(sources)),
		RunE: func(command *cobra.Command, args []string) error {
			platform := sources[platformWord(args[0])]
			if platform == nil {
				return usageError("cannot import %q: %s", args[0], schema.Suggest(args[0], schema.SortedKeys(sources)))
			}
			if err := checkStackName(stack); err != nil {
				return err
			}
			connection, err := connectionFrom(platform, settings)
			if err != nil {
				return err
			}
			resources, obstacles, outputs, err := executor.Survey(command.Context(), withDefaults(platform, connection))
			if err != nil {
				return err
			}
			names := args[1:]
			if len(names) > 0 {
				resources, err = selectNames(names, resources)
				if err != nil {
					return err
				}
			}
			resources = withoutServerWide(names, resources, obstacles)
			folder := &secretFolder{path: "secrets/" + stack}
			spec, err := specgen.Write(connection, resources, obstacles, specgen.Options{Stack: stack, Reveal: reveal, Save: folder.save, Outputs: outputs})
			if err != nil {
				return err
			}
			return a.printImport(spec, folder.path)
		},
	}
	command.Flags().StringVar(&stack, "stack", "imported", "the `name` of the spec's stack")
	command.Flags().StringArrayVar(&settings, "set", nil, "a `field=value` of the connection, as plan schema lists them")
	command.Flags().BoolVar(&reveal, "reveal", false, "write free text into the spec, except what looks like a secret")
	_ = command.RegisterFlagCompletionFunc("set", completeSetting) // the flag exists
	return command
}

// importSources returns the platforms by the word that selects them.
func importSources() map[string]*schema.Platform {
	sources := map[string]*schema.Platform{}
	for _, platform := range kinds.Platforms() {
		sources[platformWord(platform.Name)] = platform
	}
	return sources
}

// platformWord returns what init and import call a platform: the host goes by its one kind.
func platformWord(name string) string {
	if name == host.Platform.Name {
		return "bridge"
	}
	return name
}

// completePlatform offers the first argument. No later one is a file.
func completePlatform(words []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return completing(typed, slices.Clone(words)), cobra.ShellCompDirectiveNoFileComp
	}
}

func completeSetting(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var settings []string
	if len(args) > 0 {
		if platform := importSources()[platformWord(args[0])]; platform != nil {
			for _, path := range schema.SortedKeys(settableFields("", platform.Connection.Fields())) {
				settings = append(settings, path+"=")
			}
		}
	}
	return completing(typed, settings), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

func connectionFrom(platform *schema.Platform, settings []string) (schema.Connection, error) {
	connection := schema.Connection{Kind: platform.Name, Props: schema.Props{}}
	fields := settableFields("", platform.Connection.Fields())
	var problems schema.Problems
	report := schema.Report{Address: "--set", Problems: &problems}
	for _, setting := range settings {
		name, text, found := strings.Cut(setting, "=")
		if !found {
			report.Error(nil, "a setting has no value", "write --set field=value")
			continue
		}
		path := schema.Path(strings.Split(name, "."))
		if field := fields[name]; field == nil {
			report.Error(path, "unknown field", suggestSetting(name, fields))
		} else if value, err := settingValue(field, text); err != nil {
			report.Error(path, err.Error(), "")
		} else {
			connection.Props = path.With(connection.Props, value)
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

// settableFields returns the fields that hold one value, by their dotted paths.
func settableFields(prefix string, fields schema.Fields) map[string]*schema.Field {
	settable := map[string]*schema.Field{}
	for _, field := range fields {
		if len(field.Fields) > 0 {
			maps.Copy(settable, settableFields(prefix+field.Name+".", field.Fields))
		} else if field.Name != "kind" {
			settable[prefix+field.Name] = field
		}
	}
	return settable
}

func suggestSetting(name string, fields map[string]*schema.Field) string {
	paths := schema.SortedKeys(fields)
	for _, path := range paths {
		if strings.HasSuffix(path, "."+name) || slices.Contains(fields[path].Also, name) {
			return schema.DidYouMean(path)
		}
	}
	return schema.Suggest(name, paths)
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
	case kind == "bool" && slices.Contains([]string{"true", "false"}, text):
		return text == "true", nil
	case kind == "bool":
		return nil, errors.New("must be true or false")
	case slices.Contains(strings.Split(field.Type, " | "), strconv.Quote(text)):
		return text, nil
	}
	return nil, fmt.Errorf("must be %s", field.Type)
}

// selectNames returns the resources with those names. Naming one says that it is the caller's own, so it is not retained.
func selectNames(names []string, resources []*schema.Resource) ([]*schema.Resource, error) {
	present := map[string]bool{}
	for _, resource := range resources {
		present[resource.Name], resource.Retain = true, false
	}
	var problems schema.Problems
	for _, name := range names {
		if !present[name] {
			problems = append(problems, schema.Problem{Address: name, Message: "nothing has this name", Hint: schema.Suggest(name, schema.SortedKeys(present))})
		}
	}
	return slices.DeleteFunc(resources, func(r *schema.Resource) bool { return !slices.Contains(names, r.Name) }), problems.Err()
}

// withoutServerWide keeps an import from taking what belongs to the whole server, and so often to other people,
// unless one of the names can mean nothing else.
func withoutServerWide(names []string, resources []*schema.Resource, obstacles map[*schema.Resource]string) []*schema.Resource {
	isServerWide := func(r *schema.Resource) bool { return kinds.Get(r.Kind).ServerWide }
	if len(names) == 0 {
		return slices.DeleteFunc(resources, isServerWide)
	}
	inProject := map[string]string{}
	for _, resource := range resources {
		if !isServerWide(resource) {
			inProject[resource.Name] = resource.Kind
		}
	}
	for _, resource := range resources {
		if other := inProject[resource.Name]; other != "" && isServerWide(resource) && obstacles[resource] == "" {
			obstacles[resource] = fmt.Sprintf("the name is taken to mean the %s: to manage this too, declare it by hand with adopt: true", other)
		}
	}
	return resources
}

func (a *app) printImport(spec *specgen.Spec, folder string) error {
	for _, problem := range spec.LeftOut.Sorted() {
		a.say("left out: %s", problem.Error())
	}
	if spec.Resources == 0 {
		return errors.New("found nothing to import")
	}
	if _, err := a.stdout.Write(spec.CUE); err != nil {
		return err
	}
	if spec.Saved > 0 {
		a.say("%s kept out of the spec, in %s", schema.Count(spec.Saved, "private value"), folder)
	}
	a.say("%s to adopt: next, compile this spec with --live", schema.Count(spec.Resources, "resource"))
	return nil
}
