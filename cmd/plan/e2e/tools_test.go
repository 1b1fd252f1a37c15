//go:build lab

package e2e

import (
	"encoding/json/v2"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestLabTools needs conftest and actionlint on PATH.
func TestLabTools(t *testing.T) { runScripts(t, "review/tools", testscript.Params{}) }

// TestLabPipeline runs examples/ci/plan.sh with real git, curl, jq and bridges. Only the forge's API is scripted.
func TestLabPipeline(t *testing.T) {
	runBridgeScripts(t, "review/pipeline", testscript.Params{
		Setup: setupForge,
		Cmds:  map[string]func(*testscript.TestScript, bool, []string){"digest": digestScriptCommand, "forge": forgeScriptCommand},
	})
}

// A forge has one pull request, number 7, and serves it at the paths of both GitHub and GitLab.
type forge struct {
	sync.Mutex
	comments []forgeComment
	// merged is the last commit of the pull request, once it is merged.
	merged string
}

type forgeComment struct{ author, body string }

const (
	forgeToken = "forge-token"
	forgeBot   = "github-actions[bot]"
)

type forgeKey struct{}

// setupForge listens on a socket, which curl is told to use, since the script's namespace has no network.
func setupForge(env *testscript.Env) error {
	dir, err := os.MkdirTemp("", "forge") // a socket's path must be short
	if err != nil {
		return err
	}
	socket := filepath.Join(dir, "api")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	f := &forge{}
	server := &http.Server{Handler: f.handler(), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	env.Defer(func() { _, _ = server.Close(), os.RemoveAll(dir) })
	env.Values[forgeKey{}] = f
	env.Vars = append(env.Vars, "CURL_HOME="+dir, "FORGE_TOKEN="+forgeToken,
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@localhost", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@localhost")
	return os.WriteFile(filepath.Join(dir, ".curlrc"), []byte("unix-socket = "+socket+"\n"), 0o600)
}

func (f *forge) handler() http.Handler {
	type object = map[string]any
	mux := http.NewServeMux()
	serve := func(pattern string, answer func(*http.Request) any) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer "+forgeToken {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			f.Lock()
			defer f.Unlock()
			_ = json.MarshalWrite(w, answer(r))
		})
	}
	// list gives two comments to a page, whatever is asked for.
	list := func(user, name string) func(*http.Request) any {
		return func(r *http.Request) any {
			page, _ := strconv.Atoi(r.FormValue("page"))
			var listed []object
			for id, c := range f.comments {
				if id/2 == page-1 {
					listed = append(listed, object{"id": id, "body": c.body, user: object{name: c.author}})
				}
			}
			return listed
		}
	}
	save := func(r *http.Request) any {
		var sent struct {
			Body string `json:"body"`
		}
		_ = json.UnmarshalRead(r.Body, &sent) // the script then finds the comment empty
		if id, err := strconv.Atoi(r.PathValue("id")); err == nil {
			f.comments[id].body = sent.Body
		} else {
			f.comments = append(f.comments, forgeComment{forgeBot, sent.Body})
		}
		return object{}
	}
	ifMerged := func(request object) []object {
		if request["merged_at"] = "2030-01-01T00:00:00Z"; f.merged == "" {
			return nil
		}
		return []object{request}
	}
	serve("GET /repos/team/infra/issues/7/comments", list("user", "login"))
	serve("POST /repos/team/infra/issues/7/comments", save)
	serve("PATCH /repos/team/infra/issues/comments/{id}", save)
	serve("GET /repos/team/infra/commits/{sha}/pulls", func(*http.Request) any {
		return ifMerged(object{"number": 7, "head": object{"sha": f.merged}})
	})
	serve("GET /api/v4/user", func(*http.Request) any { return object{"username": forgeBot} })
	serve("GET /api/v4/projects/1/merge_requests/7/notes", list("author", "username"))
	serve("POST /api/v4/projects/1/merge_requests/7/notes", save)
	serve("PUT /api/v4/projects/1/merge_requests/7/notes/{id}", save)
	serve("GET /api/v4/projects/1/repository/commits/{sha}/merge_requests", func(*http.Request) any {
		return ifMerged(object{"iid": 7, "sha": f.merged})
	})
	return mux
}

// forgeScriptCommand works on the forge of [setupForge]:
//
//	forge head            sets $HEAD to the commit that git rev-parse has just printed
//	forge merged          marks the pull request as merged at $HEAD
//	forge say NAME TEXT   adds someone's comment
//	forge comments        prints every comment
func forgeScriptCommand(ts *testscript.TestScript, neg bool, args []string) {
	f := ts.Value(forgeKey{}).(*forge)
	f.Lock()
	defer f.Unlock()
	switch {
	case neg || len(args) == 0:
		ts.Fatalf("usage: forge COMMAND ARG...")
	case args[0] == "head":
		ts.Setenv("HEAD", strings.TrimSpace(ts.ReadFile("stdout")))
	case args[0] == "merged":
		f.merged = ts.Getenv("HEAD")
	case args[0] == "say" && len(args) == 3:
		f.comments = append(f.comments, forgeComment{args[1], args[2]})
	case args[0] == "comments":
		for _, c := range f.comments {
			fmt.Fprintf(ts.Stdout(), "%s: %s\n", c.author, c.body)
		}
	default:
		ts.Fatalf("unknown command %q", args)
	}
}
