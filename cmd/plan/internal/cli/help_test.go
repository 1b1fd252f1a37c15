package cli

import (
	"reflect"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// succeed runs plan in this process, and returns its standard output.
func succeed(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if status := Run(args, strings.NewReader(stdin), &stdout, &stderr); status != 0 {
		t.Fatalf("plan %s: exit status %d\n%s", strings.Join(args, " "), status, &stderr)
	}
	return stdout.String()
}

func commandsBelow(parent *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{parent}
	for _, child := range parent.Commands() {
		if child.IsAvailableCommand() {
			all = append(all, commandsBelow(child)...)
		}
	}
	return all
}

func wordsOf(command *cobra.Command) []string { return strings.Fields(command.CommandPath())[1:] }

var invocation = regexp.MustCompile(`(?m)(?:^ *|^\$ |\| |\(|&& |=\S+ )plan ([^|<>&#)\n]*)`)

// parseInvocations checks the flags and arguments of each plan command in a shell's text, and counts them.
func parseInvocations(t *testing.T, place, text string) int {
	t.Helper()
	found := invocation.FindAllStringSubmatch(strings.ReplaceAll(text, "\\\n", " "), -1)
	for _, example := range found {
		named, rest, err := Commands().Find(strings.Fields(example[1]))
		if err == nil {
			err = named.ParseFlags(rest)
		}
		if err == nil {
			err = named.ValidateArgs(named.Flags().Args())
		}
		if err != nil {
			t.Errorf("%s: the example %q: %v", place, "plan "+example[1], err)
		}
	}
	return len(found)
}

func TestEveryHelpHasExamplesThatParse(t *testing.T) {
	for _, command := range commandsBelow(Commands()) {
		help := succeed(t, "", append(wordsOf(command), "--help")...)
		if !strings.Contains(help, "\nExamples:\n") || !strings.Contains(command.Example, command.CommandPath()+" ") && !strings.HasSuffix(command.Example, command.CommandPath()) {
			t.Errorf("%s has no example of itself", command.CommandPath())
		}
		parseInvocations(t, command.CommandPath(), command.Example)
	}
}

func completions(t *testing.T, words ...string) (offered []string) {
	t.Helper()
	for line := range strings.Lines(succeed(t, "", slices.Concat([]string{cobra.ShellCompNoDescRequestCmd}, words, []string{""})...)) {
		if !strings.HasPrefix(line, ":") {
			offered = append(offered, strings.TrimSpace(line))
		}
	}
	return offered
}

func TestCompletionCoversCommandsAndChoices(t *testing.T) {
	for _, command := range commandsBelow(Commands())[1:] {
		if !slices.Contains(completions(t, wordsOf(command.Parent())...), command.Name()) {
			t.Errorf("%s is not completed", command.CommandPath())
		}
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			offered := func() []string { return completions(t, append(wordsOf(command), "--"+flag.Name)...) }
			if words, ok := flag.Value.(*choice); ok && !slices.Equal(offered(), words.choices) || !ok && flag.Name == "format" {
				t.Errorf("%s --%s completes to %v", command.CommandPath(), flag.Name, offered())
			}
			if value, _ := pflag.UnquoteUsage(flag); strings.EqualFold(value, "address") {
				if complete, _ := command.GetFlagCompletionFunc(flag.Name); reflect.ValueOf(complete).Pointer() == reflect.ValueOf(cobra.NoFileCompletions).Pointer() {
					t.Errorf("%s --%s does not complete addresses", command.CommandPath(), flag.Name)
				}
			}
		})
	}
}

func TestVersionSources(t *testing.T) {
	installed := &debug.BuildInfo{
		Main:     debug.Module{Version: "v0.3.0"},
		Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: "abc123"}, {Key: "vcs.modified", Value: "true"}},
	}
	for want, got := range map[string]build{
		`^plan v1\.0\.0\n`: describeBuild("v1.0.0", installed),
		`^plan v0\.3\.0\n.* from commit abc123, modified\n`: describeBuild("", installed),
		`^plan \(devel\)\nbuilt with \S+ for \S+\n`:         describeBuild("", nil),
	} {
		if !regexp.MustCompile(want).MatchString(got.String()) {
			t.Errorf("%q does not match %s", got, want)
		}
	}
}
