// Package pipeline is the work of a CI job on GitHub or GitLab: it reviews a pull request, deploys a merge and looks for drift.
// It plans and runs through the ordinary commands, and adds what git and the forge know. See docs/pull-requests.md.
package pipeline

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/plan/plan/schema"
)

// A Status is the exit status of a command or a job that has already said why.
type Status int

// The statuses besides success.
const (
	failed Status = 1
	denied Status = 3
	stale  Status = 4
)

func (s Status) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// A Command runs plan with those arguments, and returns its exit status.
type Command func(args []string, stdin io.Reader, stdout, stderr io.Writer) int

// A Job works in a clone of the repository, whose top is the working folder.
type Job struct {
	command Command
	log     io.Writer
	forge   forge
	git     git
	work    string // a temporary folder

	// The paths in the repository.
	specs           []string // patterns
	policy, waivers string
}

// NewJob reads its settings from the environment. It takes the forge's token out of it, since a spec can name any variable as a secret.
func NewJob(command Command, log io.Writer) (*Job, error) {
	token := os.Getenv("FORGE_TOKEN")
	if err := os.Unsetenv("FORGE_TOKEN"); err != nil {
		return nil, err
	}
	j := &Job{command: command, log: log, specs: strings.Fields(cmp.Or(os.Getenv("PLAN_SPEC"), ".")), policy: cmp.Or(os.Getenv("PLAN_POLICY"), "policy")}
	j.waivers = cmp.Or(os.Getenv("PLAN_WAIVERS"), filepath.Join(j.policy, "waivers.cue"))
	var err error
	switch {
	case os.Getenv("GITLAB_CI") == "" && os.Getenv("GITHUB_ACTIONS") == "":
		return nil, schema.Problem{Message: "this is not a job of GitHub Actions or GitLab CI", Hint: "plan init --workflow writes a pipeline that runs this command"}
	case token == "":
		return nil, schema.Problem{Message: "FORGE_TOKEN is not set", Hint: "the job needs it for the forge's API: see docs/pipeline-setup.md"}
	case os.Getenv("GITLAB_CI") != "":
		j.forge = newGitLab(token)
		j.git.pushURL, err = gitLabPushURL(token)
	default:
		j.forge = newGitHub(token)
	}
	if err != nil {
		return nil, err
	}
	j.work, err = os.MkdirTemp("", "plan-ci")
	return j, err
}

// Close removes the job's temporary files.
func (j *Job) Close() error { return os.RemoveAll(j.work) }

func (j *Job) say(format string, args ...any) {
	_, _ = fmt.Fprintf(j.log, format+"\n", args...) // there is nowhere to report a failure
}

// run runs a command that writes to the job's log. Its error is a [Status].
func (j *Job) run(input []byte, args ...string) error {
	if status := j.command(args, bytes.NewReader(input), j.log, j.log); status != 0 {
		return Status(status)
	}
	return nil
}

// output returns what a command prints. If the answer is no, the error is [denied]. Any other has the command's message.
func (j *Job) output(input []byte, args ...string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	switch Status(j.command(args, bytes.NewReader(input), &stdout, &stderr)) {
	case 0:
		_, _ = stderr.WriteTo(j.log) // warnings; there is nowhere to report a failure
		return stdout.Bytes(), nil
	case denied:
		return stdout.Bytes(), denied
	}
	return nil, errors.New(strings.TrimPrefix(strings.TrimSpace(stderr.String()), "plan: "))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
