package openstack

import (
	"bytes"
	_ "embed"
	"encoding/base64"
	"strings"

	"github.com/plan/plan/schema"
)

// A Keypair holds the normalised fields of keypair.cue.
type Keypair struct {
	PublicKey string `json:"publicKey,omitzero"`
}

//go:embed keypair.cue
var keypairCUE string

var keypairKind = &schema.Kind{
	Name:       KeypairKind,
	Definition: &schema.Definition{CUE: keypairCUE},
	NewProps:   func() any { return new(Keypair) },
	Normalize:  normalizeKeypair,
	Check:      checkKeypair,
}

func normalizeKeypair(r *schema.Resource, report schema.Report) {
	keypair, ok := schema.DecodeOrReport[Keypair](r.Props, report)
	if !ok {
		return
	}
	r.Props = schema.PropsOf(Keypair{strings.TrimSpace(keypair.PublicKey)})
}

func checkKeypair(r *schema.Resource, report schema.Report) {
	keypair, ok := schema.DecodeOrReport[Keypair](r.Props, report)
	if !ok {
		return
	}
	checkName(r, report)
	path, key := schema.Path{"publicKey"}, keypair.PublicKey
	switch {
	case key == "":
		if r.State != schema.Absent {
			report.Error(path, "a keypair needs a public key", "add the text of a file such as id_ed25519.pub")
		}
	case strings.Contains(key, "PRIVATE KEY"):
		report.Error(path, "this is a private key", "give the text of the .pub file, and replace the key if it was shared")
	case schema.Known(key) && !isPublicKey(key):
		report.Error(path, "is not an OpenSSH public key", `give one line such as "ssh-ed25519 AAAA… comment"`)
	}
}

// isPublicKey reports whether the line is a key type followed by a blob that repeats that type after its length.
func isPublicKey(line string) bool {
	words := strings.Fields(line)
	if len(words) < 2 || strings.Contains(strings.TrimSpace(line), "\n") {
		return false
	}
	const lengthBytes = 4
	blob, err := base64.StdEncoding.DecodeString(words[1])
	return err == nil && len(blob) > lengthBytes && bytes.HasPrefix(blob[lengthBytes:], []byte(words[0]))
}
