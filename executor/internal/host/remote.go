package host

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema/maxsize"
)

// sshOptions prevail over the user's configuration, which gives all else.
var sshOptions = []string{
	"-T", "-x", "-a", "-oBatchMode=yes", "-oStrictHostKeyChecking=yes", "-oConnectTimeout=10", "-oServerAliveInterval=5", "-oServerAliveCountMax=3",
	"-oClearAllForwardings=yes", "-oRemoteCommand=none", "-oPermitLocalCommand=no",
}

// A remote is the way to a machine by SSH. After a cut, the next request connects again.
type remote struct {
	destination string
	// host is the machine that the latest connection led to.
	host hello

	mu   sync.Mutex
	line *line
}

// A line is one run of ssh.
type line struct {
	ssh      *exec.Cmd
	stop     context.CancelFunc
	requests io.WriteCloser
	replies  *jsontext.Decoder
	stderr   bytes.Buffer
	// banner is the last line that the login printed, which may say why it ends.
	banner string
}

func (r *remote) answer(ctx context.Context, q *request) (answer reply) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.line == nil {
		if err := r.dial(ctx); err != nil {
			return reply{Failure: failureOf(err)}
		}
	}
	l := r.line
	defer context.AfterFunc(ctx, l.stop)()
	err := json.MarshalEncode(jsontext.NewEncoder(l.requests), q)
	if err == nil {
		err = json.UnmarshalDecode(l.replies, &answer)
	}
	if err != nil {
		r.line = nil
		return reply{Failure: failureOf(driver.Transient(fmt.Errorf("the connection to %s was cut: %s", r.destination, l.end(err))))}
	}
	return answer
}

func (r *remote) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.line != nil {
		r.line.stop()
		_ = r.line.ssh.Wait() // it has been killed, and every request has had its reply
		r.line = nil
	}
}

func (r *remote) dial(ctx context.Context) error {
	own, err := ownProgram()
	if err != nil {
		return fmt.Errorf("cannot read this program, to send it to the host: %w", err)
	}
	l, stdout, err := startSSH(r.destination, own.command())
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("ssh is not installed here\ninstall the OpenSSH client")
	} else if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, l.stop)()
	greeting, err := l.greet(bufio.NewReader(maxsize.Reply.Reader(stdout)), own)
	switch {
	case err != nil:
		said := l.end(err)
		return explainSSH(r.destination, said, l.ssh.ProcessState.ExitCode())
	case greeting.Version != version():
		err = fmt.Errorf("%s has plan %s, and this is %s\ninstall the same release on both", r.destination, greeting.Version, version())
	case r.host.Server != "" && greeting.Server != r.host.Server:
		err = fmt.Errorf("%s now leads to %s, and led to %s when the run began", r.destination, greeting.Server, r.host.Server)
	default:
		r.line, r.host = l, greeting
		return nil
	}
	l.end(err)
	return err
}

func startSSH(destination, command string) (l *line, stdout io.ReadCloser, err error) {
	lasting, stop := context.WithCancel(context.Background())
	l = &line{ssh: exec.CommandContext(lasting, "ssh", sshOptions...), stop: stop}
	l.ssh.Args = append(l.ssh.Args, "--", destination, command)
	l.ssh.Stderr, l.ssh.SysProcAttr = &l.stderr, withoutTerminal()
	l.ssh.WaitDelay = time.Second // the ssh of a jump host, or a shared connection, may keep the pipes open
	l.requests, err = l.ssh.StdinPipe()
	if err == nil {
		stdout, err = l.ssh.StdoutPipe()
	}
	if err == nil {
		err = l.ssh.Start()
	}
	if err != nil {
		stop()
	}
	return l, stdout, err
}

func (l *line) greet(stdout *bufio.Reader, own *program) (greeting hello, err error) {
	for text := ""; err == nil && text != isReady+"\n"; {
		text, err = stdout.ReadString('\n')
		if text == wantsProgram+"\n" {
			_, err = io.Copy(l.requests, io.NewSectionReader(own.file, 0, own.size))
		} else if text != isReady+"\n" {
			l.banner = cmp.Or(strings.TrimSpace(text), l.banner)
		}
	}
	if err == nil {
		l.banner = ""
		l.replies = jsontext.NewDecoder(stdout)
		err = json.UnmarshalDecode(l.replies, &greeting)
	}
	return greeting, err
}

// end gives ssh a moment to say why it fails, and returns its last words, or else those of the error that was seen.
func (l *line) end(seen error) string {
	defer l.stop()
	defer time.AfterFunc(time.Second, l.stop).Stop()
	exit := errors.Join(l.requests.Close(), l.ssh.Wait())
	lines := strings.FieldsFunc(l.stderr.String(), func(c rune) bool { return c == '\n' || c == '\r' })
	return cmp.Or(strings.Join(lines[max(len(lines)-2, 0):], "; "), l.banner, cmp.Or(exit, seen).Error())
}

var sshIsDown = regexp.MustCompile(`(?i)timed out|timeout|refused|no route|unreachable|reset by|closed by|connection closed|broken pipe|temporary failure`)

// explainSSH goes by the words of OpenSSH, which has one exit status for all its own failures.
func explainSSH(destination, said string, status int) error {
	const sshFailed = 255
	switch {
	case status != sshFailed && strings.Contains(said, "sudo"):
		return fmt.Errorf("cannot become root on %s: %s\nlog in as root, or let the user run sudo without a password", destination, said)
	case status != sshFailed && status > 0:
		return fmt.Errorf("cannot start plan on %s: %s", destination, said)
	case strings.Contains(said, "Host key verification failed"):
		return fmt.Errorf("the host key of %s is not the known one: %s\ncheck its fingerprint, and put it in your known_hosts", destination, said)
	case strings.Contains(said, "Permission denied"):
		return fmt.Errorf("cannot log in to %s: %s\nplan asks for no password: add a key to your agent or your ssh configuration", destination, said)
	}
	err := fmt.Errorf("cannot reach %s: %s", destination, said)
	if status < 0 || sshIsDown.MatchString(said) {
		return driver.Transient(err)
	}
	return err
}
