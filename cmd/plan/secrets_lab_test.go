//go:build lab

package main

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestLabSecrets(t *testing.T) {
	commands := map[string]func(*testscript.TestScript, bool, []string){"nowhere": nowhereScriptCommand, "keep": keepScriptCommand}
	t.Run("lxd", func(t *testing.T) {
		runScripts(t, "secrets/lxd", testscript.Params{Setup: setUpLXD, Cmds: commands})
	})
	t.Run("openstack", func(t *testing.T) {
		runScripts(t, "secrets/openstack", withOpenStack(testscript.Params{Cmds: commands}))
	})
}

// keep N ARG... runs plan, which must exit with N, and adds what it prints to kept/output.
// The plan that a compile prints becomes kept/plan.json, and is shown and reviewed in every format.
func keepScriptCommand(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 {
		ts.Fatalf("usage: keep N ARG...")
	}
	ts.Check(os.MkdirAll(ts.MkAbs("kept"), 0o700))
	output, err := os.OpenFile(ts.MkAbs("kept/output"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	ts.Check(err)
	defer output.Close()
	statusScriptCommand(ts, false, append([]string{args[0], "plan"}, args[1:]...))
	_, err = output.WriteString(ts.ReadFile("stdout") + ts.ReadFile("stderr"))
	ts.Check(err)
	if args[1] != "compile" {
		return
	}
	plan := ts.MkAbs("kept/plan.json")
	ts.Check(os.WriteFile(plan, []byte(ts.ReadFile("stdout")), 0o600))
	report := func(args ...string) {
		if status := (&app{stdout: output, stderr: output}).run(args); status != 0 && status != exitNo {
			ts.Fatalf("plan %q: exit status %d", args, status)
		}
	}
	for _, format := range []string{"text", "markdown", "dot", "mermaid", "html"} {
		report("show", plan, "--format", format)
	}
	for _, format := range []string{"text", "markdown", "json", "sarif", "junit"} {
		report("review", plan, "--policy", "builtin:baseline", "--format", format)
	}
}

// nowhere TEXT... checks that no file under kept or .plan holds a text: raw, in hex, or at any offset in base64.
// With "!", some file must.
func nowhereScriptCommand(ts *testscript.TestScript, neg bool, texts []string) {
	var forms []string
	for _, text := range texts {
		forms = append(forms, text, hex.EncodeToString([]byte(text)))
		for skip := range 3 {
			rest := text[skip:]
			forms = append(forms, base64.StdEncoding.EncodeToString([]byte(rest[:len(rest)/3*3])))
		}
	}
	found := false
	for _, dir := range []string{"kept", ".plan"} {
		ts.Check(filepath.WalkDir(ts.MkAbs(dir), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := os.ReadFile(path)
			for _, form := range forms {
				if at := bytes.Index(data, []byte(form)); at >= 0 {
					if found = true; !neg {
						ts.Fatalf("%s holds %s: %q", path, form, data[max(at-200, 0):min(at+100, len(data))])
					}
				}
			}
			return err
		}))
	}
	if neg && !found {
		ts.Fatalf("no file holds %q", texts)
	}
}
