package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plan/plan/compiler/convert"
	"github.com/plan/plan/schema"
)

func (a *app) convertCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "convert",
		Short: "Write the files of Heat, Ansible or Salt as a spec",
		Long: `Read the files of another tool, and print a spec that means the same. It keeps
their order, comments, parameters and loops. No server is asked, and no program
is run.

Each part that has no counterpart is named on standard error and in a comment,
and the exit status is then 3. What is written compiles, given its parameters.`,
		Example: `  plan convert heat shop.yaml > spec.cue
  plan convert ansible site.yml > spec.cue
  plan convert salt containers.sls > spec.cue`,
		Args: explainCommand,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(a.convertHeatCommand(), a.convertAnsibleCommand(), a.convertSaltCommand())
	return command
}

func (a *app) convertHeatCommand() *cobra.Command {
	var options convert.Options
	command := a.converting(convert.Heat, &options, &cobra.Command{
		Use:   "heat TEMPLATE",
		Short: "Convert a Heat template, with those that it nests",
		Example: `  plan convert heat shop.yaml -e prod.yaml > spec.cue
  plan convert heat shop.yaml --dir shop
  openstack stack resource list --nested-depth 5 --format json shop > made.json
  plan convert heat shop.yaml --adopt --resources made.json > spec.cue`,
	})
	command.Flags().StringArrayVarP(&options.Values, "environment", "e", nil, "read an environment `file`; repeatable")
	command.Flags().StringVar(&options.Listing, "resources", "", "for --adopt: the `file` with the stack's resource list or abandon data")
	command.PreRunE = func(*cobra.Command, []string) error {
		if options.Adopt != (options.Listing != "") {
			return usageError("--adopt and --resources go together, since a template does not say what Heat has made\n" +
				"save what this prints, and give it to --resources: openstack stack resource list --nested-depth 5 --format json STACK")
		}
		return nil
	}
	return command
}

// converting gives a command what the converters have in common.
func (a *app) converting(converter convert.Converter, options *convert.Options, command *cobra.Command) *cobra.Command {
	var limits specFlags
	var dir string
	command.Args = arguments(1, 1, "the file to convert")
	command.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	command.RunE = func(_ *cobra.Command, args []string) (err error) {
		if options.Limits, err = limits.checked(); err != nil {
			return err
		}
		if options.Stack != "" {
			if err := checkStackName(options.Stack); err != nil {
				return err
			}
		}
		options.Package = dir != ""
		result, err := converter(args[0], *options)
		if problems, ok := errors.AsType[schema.Problems](err); ok {
			return abridge(problems)
		} else if err != nil {
			return err
		}
		if options.Package {
			err = writePackage(dir, result.Files)
		} else {
			_, err = a.stdout.Write(result.Files[convert.MainFile])
		}
		if err != nil {
			return err
		}
		return a.reportConversion(result)
	}
	flags := command.Flags()
	flags.StringVar(&dir, "dir", "", "write a package into this new or empty `folder`")
	flags.StringVar(&options.Stack, "stack", "", "the stack's `name` (default: the file's)")
	flags.StringVar(&options.Root, "root", "", "the `folder` whose files may be read (default: the file's)")
	flags.BoolVar(&options.Adopt, "adopt", false, "adopt what the other tool has made")
	_ = errors.Join(command.MarkFlagDirname("dir"), command.MarkFlagDirname("root")) // the flags exist
	limits.addLimits(command)
	return command
}

// writePackage refuses a folder with files in it, since those would become a part of the spec.
func writePackage(dir string, files map[string][]byte) error {
	present, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fileError(dir, err)
	}
	if len(present) > 0 {
		return fileError(dir, errors.New("the folder is not empty\nname a new one with --dir"))
	}
	for _, name := range schema.SortedKeys(files) {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, files[name], 0o666)); err != nil {
			return fileError(path, err)
		}
	}
	return nil
}

func (a *app) reportConversion(result *convert.Result) error {
	for _, problem := range result.LeftOut {
		a.say("left out: %s", schema.Printable(problem.Error()))
	}
	outcome := "nothing left out"
	if len(result.LeftOut) > 0 {
		outcome = schema.Count(len(result.LeftOut), "part") + " left out"
	}
	a.say("converted: %s, %s", schema.Count(result.Resources, "resource"), outcome)
	if len(result.Required) > 0 {
		a.say("Give the spec its parameters: -t %s=VALUE", strings.Join(result.Required, "=VALUE -t "))
	}
	for _, step := range result.Steps {
		a.say("%s", schema.Printable(step))
	}
	if len(result.LeftOut) > 0 {
		return &exit{status: exitNo}
	}
	return nil
}
