package host

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
)

const (
	// agentFlag makes a program the agent, which answers requests on its standard input. The value of SSH_CONNECTION follows it.
	agentFlag = "--plan-host-agent"
	// The lines that tell the far side's first words from whatever a login prints. A hello follows the second.
	wantsProgram = "plan-host-agent: send"
	isReady      = "plan-host-agent: ready"
)

// A hello says which machine answers. It is the agent's first message.
type hello struct {
	Server, Version string
	// Boot differs even between clones, but lasts only until a reboot.
	Boot string
}

// The program that is copied to a host may be any that imports the executor, so the agent cannot wait for main.
func init() {
	if len(os.Args) != 3 || os.Args[1] != agentFlag {
		return
	}
	if err := serve(os.Stdin, os.Stdout, os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func version() string {
	if build, isKnown := debug.ReadBuildInfo(); isKnown {
		return build.Main.Version
	}
	return ""
}

// serve answers one request at a time, until its input ends.
func serve(in io.Reader, out io.Writer, sshConnection string) error {
	here, greeting, err := openMachine(sshConnection)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(out, "\n%s\n", isReady); err != nil {
		return err
	}
	decoder, encoder := jsontext.NewDecoder(in), jsontext.NewEncoder(out, jsontext.AllowInvalidUTF8(true))
	err = json.MarshalEncode(encoder, greeting)
	for err == nil {
		var r request
		if err = json.UnmarshalDecode(decoder, &r); err == nil {
			err = json.MarshalEncode(encoder, here.answer(context.Background(), &r))
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
