package schema

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
)

// Seal fills in what follows from the rest of the plan: its secrets, summary and digest.
func (p *Plan) Seal() (err error) {
	p.Secrets, p.Summary = p.SecretsInUse(), Summarize(p.Actions)
	p.Digest, err = p.ComputeDigest()
	return err
}

// SecretsInUse lists the secrets that the plan's resources, connections and outputs refer to.
func (p *Plan) SecretsInUse() []Secret {
	used := map[Secret]bool{}
	collect := func(props Props) {
		for _, part := range Placeholders(props) {
			if part.Secret != "" {
				used[part.Secret] = true
			}
		}
	}
	for _, resource := range p.Resources {
		collect(resource.Props)
	}
	for _, connection := range p.Connections {
		collect(connection.Props)
	}
	collect(p.Outputs)
	return slices.Sorted(maps.Keys(used))
}

// ComputeDigest hashes the plan's meaning: everything but its layout, sources, notes and digest.
func (p *Plan) ComputeDigest() (string, error) {
	bare := *p
	bare.Digest, bare.Notes = "", nil
	bare.Connections = make(map[string]Connection, len(p.Connections))
	for label, connection := range p.Connections {
		connection.Source = ""
		bare.Connections[label] = connection
	}
	hash := sha256.New()
	if err := writePlan(hash, &bare, layout{withoutSources: true}); err != nil {
		return "", err
	}
	return "sha256:" + hex.EncodeToString(hash.Sum(nil)), nil
}
