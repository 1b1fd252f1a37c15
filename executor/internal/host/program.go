package host

import (
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
)

// cacheDir holds the one program that a host has been sent last.
const cacheDir = "/var/cache/plan"

// A program is what is sent to a host: the small agent if that is installed, and else the file of this process.
type program struct {
	file *os.File
	size int64
	hash string
}

var ownProgram = sync.OnceValues(func() (*program, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if agent := filepath.Join(filepath.Dir(path), agentName); isOwnAgent(agent) {
		path = agent
	}
	file, err := os.Open(path) // it stays open, so that an upgrade meanwhile does not change what is sent
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	return &program{file, size, fmt.Sprintf("%x", hash.Sum(nil)[:16])}, err
})

const agentName = "plan-agent"

// isOwnAgent reports whether a file is the agent of this very build, in a folder where a stranger cannot have put it.
func isOwnAgent(path string) bool {
	folder, noFolder := os.Stat(filepath.Dir(path))
	build, noProgram := buildinfo.ReadFile(path)
	if noFolder != nil || noProgram != nil {
		return false
	}
	isPrivate := folder.Mode()&0o002 == 0
	return isPrivate && build.Main.Version == version() && slices.Contains(build.Settings, debug.BuildSetting{Key: "GOARCH", Value: runtime.GOARCH})
}

// unames holds what "uname -sm" prints where each build runs.
var unames = map[string]string{"linux/amd64": "Linux x86_64", "linux/arm64": "Linux aarch64"}

// These scripts pass through any login shell as one quoted line, so they have no single quote and no backslash.
const (
	asRootScript = `
		if [ "$(id -u)" = 0 ]; then exec sh -c "$0" sh "$SSH_CONNECTION"; fi;
		command -v sudo >/dev/null || { echo "$(id -un) is not root, and sudo is not installed" >&2; exit 1; };
		exec sudo -n sh -c "$0" sh "$SSH_CONNECTION"`
	startScript = `
		set -e; umask 077; PATH=$PATH:/usr/local/bin; dir=%[1]s; plan=$dir/%[2]s;
		if [ "$(uname -sm)" != "%[3]s" ]; then
			plan=$(command -v plan) || { echo "this build of plan does not run on $(uname -sm): install the same release of plan on the host" >&2; exit 1; };
		elif [ "$(wc -c 2>/dev/null <$plan)" != %[4]d ]; then
			mkdir -p $dir; part=$plan.$$; trap "rm -f $part" EXIT;
			for old in $dir/*; do case $old in $plan*) ;; *) rm -f "$old";; esac; done;
			touch $part; echo; echo "%[5]s"; head -c %[4]d >$part;
			[ $(wc -c <$part) = %[4]d ]; chmod 700 $part; mv $part $plan;
		fi;
		[ -x $plan ] || { echo "$plan cannot be run: mount its file system without noexec" >&2; exit 1; };
		exec $plan %[6]s "$1"`
)

// command returns what a host runs to become root, get the program if it lacks it, and start that as the agent.
func (p *program) command() string {
	quoted := func(script string) string { return "'" + strings.Join(strings.Fields(script), " ") + "'" }
	start := fmt.Sprintf(startScript, cacheDir, p.hash, unames[runtime.GOOS+"/"+runtime.GOARCH], p.size, wantsProgram, agentFlag)
	return "sh -c " + quoted(asRootScript) + " " + quoted(start)
}
