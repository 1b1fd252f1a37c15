package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/plan/plan/schema"
)

// version is set for a release with the linker's -X flag; see .ci/dist.
var version string

// A build says which binary this is, and which formats it writes.
type build struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitzero"`
	Modified bool   `json:"modified,omitzero"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
	Formats  struct {
		Plan  int `json:"plan"`
		State int `json:"state"`
	} `json:"formats"`
}

// describeBuild prefers a stamped version to the one that the Go toolchain recorded in info, which may be nil.
func describeBuild(stamped string, info *debug.BuildInfo) build {
	info = cmp.Or(info, &debug.BuildInfo{})
	b := build{Version: cmp.Or(stamped, info.Main.Version, "(devel)"), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	b.Formats.Plan, b.Formats.State = schema.PlanFormat, schema.StateFormat
	for _, setting := range info.Settings {
		switch setting.Key {
		case "vcs.revision":
			b.Commit = setting.Value
		case "vcs.modified":
			b.Modified = setting.Value == "true"
		}
	}
	return b
}

func (b build) String() string {
	text := fmt.Sprintf("plan %s\nbuilt with %s for %s", b.Version, b.Go, b.Platform)
	if b.Commit != "" {
		text += " from commit " + b.Commit
	}
	if b.Modified {
		text += ", modified"
	}
	return text + fmt.Sprintf("\nplan format %d, state format %d", b.Formats.Plan, b.Formats.State)
}

func (a *app) versionCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:               "version",
		Short:             "Print the version of this build and of its formats",
		Example:           "  plan version\n  plan version --json",
		Args:              arguments(0, 0, ""),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(*cobra.Command, []string) error { return a.printVersion(asJSON) },
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func (a *app) printVersion(asJSON bool) error {
	info, _ := debug.ReadBuildInfo()
	b := describeBuild(version, info)
	if asJSON {
		return a.printJSON(b)
	}
	_, err := fmt.Fprintln(a.stdout, b)
	return err
}
