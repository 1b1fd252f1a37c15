// Package cli is the plan command: its flags, its terminal output, and the workflows that join the stages.
package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plan/plan/executor"
	"github.com/plan/plan/schema"
)

// The exit statuses besides 0.
const (
	exitError = 1
	exitUsage = 2
	exitNo    = 3 // policy denies, check finds drift, --exit-code has actions
	exitStale = 4
)

// An exit is an error with its own status. Without err, nothing more is printed.
type exit struct {
	status int
	err    error
}

func (e *exit) Error() string { return fmt.Sprint(e.err) }
func (e *exit) Unwrap() error { return e.err }

func usageError(format string, args ...any) error {
	return &exit{exitUsage, fmt.Errorf(format, args...)}
}

// An app is one invocation. Data goes to stdout and all else to stderr.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
}

// Main runs the command with the arguments and files of the process, and ends the process.
func Main() { os.Exit(Run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }

// Run runs the command, and returns its exit status.
func Run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr}
	root := a.rootCommand()
	root.SetArgs(args)
	started := false
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		err := errors.Join(command.ValidateRequiredFlags(), command.ValidateFlagGroups())
		started = err == nil
		return err
	}
	command, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	status := exitError
	if e, ok := errors.AsType[*exit](err); ok {
		status = e.status
		if e.err == nil {
			return status
		}
	} else if _, stale := errors.AsType[*executor.StaleError](err); stale {
		status = exitStale
	} else if !started {
		status = exitUsage
	}
	a.printError(err, args)
	if status == exitUsage {
		a.say("Run '%s --help' for usage.", command.CommandPath())
	}
	return status
}

func (a *app) printError(err error, args []string) {
	text := strings.TrimSpace(err.Error())
	if problems, ok := errors.AsType[schema.Problems](err); !ok || problems.Error() != text {
		text = "plan: " + text
	}
	for line := range strings.SplitSeq(withoutPasswords(text, args), "\n") {
		a.say("%s", schema.Printable(strings.ReplaceAll(line, "\t", "    ")))
	}
}

// say writes a line to standard error.
func (a *app) say(format string, args ...any) {
	_, _ = fmt.Fprintf(a.stderr, format+"\n", args...) // there is nowhere to report a failure
}
