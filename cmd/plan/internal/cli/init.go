package cli

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plan/plan/cmd/plan/internal/starter"
	"github.com/plan/plan/schema"
)

func (a *app) initCommand() *cobra.Command {
	var project starter.Project
	platforms := starter.Platforms()
	command := &cobra.Command{
		Use:   "init [" + strings.Join(platforms, "|") + "]",
		Short: "Write a starter spec, a policy and a .gitignore",
		Long: `Write a commented starter spec for a platform (by default lxd), a policy that it
passes and a .gitignore. No file is ever overwritten, so init can be run again to
add the workflow or the schemas to a project.`,
		Example: `  plan init
  plan init openstack --dir shop
  plan init bridge --schemas --workflow github`,
		Args:              arguments(0, 1, ""),
		ValidArgsFunction: completePlatform(platforms),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			project.Platform = platformWord(append(args, platforms[0])[0])
			if !slices.Contains(platforms, project.Platform) {
				return usageError("there is no starter for %q: %s", project.Platform, schema.Suggest(project.Platform, platforms))
			}
			project.Stack, err = starterStack(project)
			if err != nil {
				return err
			}
			files, err := project.Files()
			if err != nil {
				return err
			}
			return a.writeStarter(project, files)
		},
	}
	command.Flags().StringVar(&project.Dir, "dir", ".", "write into this `folder`, which is made if need be")
	command.Flags().StringVar(&project.Stack, "stack", "", "the stack's `name` (default: the folder's)")
	command.Flags().BoolVar(&project.Schemas, "schemas", false, "add the schemas as a CUE package, for cue vet and editors")
	addChoice(command, &project.Workflow, "workflow", "add a pull request workflow", "none", "github", "gitlab")
	_ = command.MarkFlagDirname("dir") // the flag exists
	return command
}

func starterStack(project starter.Project) (string, error) {
	if project.Stack == "" {
		dir, err := filepath.Abs(project.Dir)
		return starter.StackName(filepath.Base(dir)), err
	}
	return project.Stack, checkStackName(project.Stack)
}

func checkStackName(name string) error {
	if schema.ValidStackName(name) {
		return nil
	}
	return usageError("%q cannot name a stack: did you mean %q?", name, starter.StackName(name))
}

func (a *app) writeStarter(project starter.Project, files []starter.File) error {
	dir := project.Dir
	shown := func(path string) string { return schema.Printable(filepath.Join(dir, path)) }
	for _, file := range files {
		created, err := file.Create(dir)
		switch {
		case err != nil:
			return fileError(shown(file.Path), err)
		case created:
			a.say("wrote %s", shown(file.Path))
		default:
			a.say("kept %s, which exists", shown(file.Path))
			for _, edit := range project.Lacking(file.Path) {
				a.say("    %s", edit)
			}
		}
	}
	next := "Next:"
	if dir != "." {
		next = "Next, in " + shown("") + ":"
	}
	a.say("\n%s\n  plan compile %s > plan.json\n  plan show plan.json\n  plan review plan.json --policy %s\n  plan exec plan.json",
		next, starter.SpecPath, filepath.Dir(starter.PolicyPath))
	return nil
}
