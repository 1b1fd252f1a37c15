//go:build lab

package e2e

import (
	"encoding/base64"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"go.yaml.in/yaml/v3"
)

var (
	// chosenByChance matches the random ends of Heat's names, hardware addresses and what is made of them, the lab's public addresses, and the order of disks.
	chosenByChance = regexp.MustCompile(`-[a-z0-9]{12}\b|fa:16:3e(:[0-9a-f]{2}){3}|f816:3eff:[0-9a-f:]+|127\.64\.\d+\.\d+|/dev/sd[b-z]`)
	// partName matches the name of a load balancer's part, which a spec cannot choose.
	partName = regexp.MustCompile(`<(listeners|pools|members|healthmonitors) [^>]*>`)
	// sayNothing matches a segment's number, the health that Octavia has yet to learn, an empty description, and the fields in which plan keeps names of its own.
	sayNothing    = regexp.MustCompile(`> (provider:segmentation_id=|operating_status=|vip_port_id=|description=(<nil>)?\n)|^<floatingips .*> description=|^<(listeners|pools|members|healthmonitors)> name=`)
	userDataField = regexp.MustCompile(`^(.*:user_data=)(\S+)\n$`)
)

// meaning prints the listings without what differs each time that a template is created, and with user data as cloud-init reads it.
func meaningScriptCommand(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) > 0 {
		ts.Fatalf("usage: meaning")
	}
	lines := listings(ts, func(text string) string {
		return partName.ReplaceAllString(chosenByChance.ReplaceAllString(text, ""), "<$1>")
	})
	for i, line := range lines {
		if match := userDataField.FindStringSubmatch(line); match != nil && match[2] != "<nil>" {
			data, err := base64.StdEncoding.DecodeString(match[2])
			ts.Check(err)
			lines[i] = match[1] + readUserData(ts, string(data)) + "\n"
		}
	}
	for _, line := range slices.Clone(lines) {
		// plan makes the port of a load balancer, where Heat has Octavia make it. Its address is compared with the load balancer.
		if port, isOctavias := strings.CutSuffix(line, " device_owner=Octavia\n"); isOctavias {
			lines = slices.DeleteFunc(lines, func(other string) bool { return strings.HasPrefix(other, port) })
		}
	}
	lines = slices.DeleteFunc(lines, sayNothing.MatchString)
	slices.Sort(lines)
	fmt.Fprint(ts.Stdout(), strings.Join(lines, ""))
}

func readUserData(ts *testscript.TestScript, text string) string {
	if strings.HasPrefix(text, "#cloud-config") {
		var config any
		ts.Check(yaml.Unmarshal([]byte(text), &config))
		spelled, err := json.Marshal(config, json.Deterministic(true))
		ts.Check(err)
		return string(spelled)
	}
	if !strings.HasPrefix(text, "Content-Type: multipart") {
		return fmt.Sprintf("%q", text)
	}
	message, err := mail.ReadMessage(strings.NewReader(text))
	ts.Check(err)
	_, params, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	ts.Check(err)
	var read []string
	for parts := multipart.NewReader(message.Body, params["boundary"]); ; {
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) {
			return strings.Join(read, " ")
		}
		ts.Check(err)
		body, err := io.ReadAll(part)
		ts.Check(err)
		kind, _, _ := strings.Cut(part.Header.Get("Content-Type"), ";")
		read = append(read, kind, part.FileName(), readUserData(ts, string(body)))
	}
}
