package schema

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
)

// Seal fills in what follows from the rest of the plan: its secrets, summary and digest.
func (p *Plan) Seal() (err error) {
	p.Secrets, p.Summary = p.SecretsInUse(), p.Count()
	p.Digest, err = p.ComputeDigest()
	return err
}

// SecretsInUse lists the secrets that the plan's resources, connections and outputs refer to.
func (p *Plan) SecretsInUse() []Secret {
	values := []any{Props(p.Outputs)}
	for _, resource := range p.Resources {
		values = append(values, resource.Props)
	}
	for _, connection := range p.Connections {
		values = append(values, connection.Props)
	}
	return SecretsIn(values)
}

// SecretsIn lists the secrets that a JSON value refers to, sorted and once each.
func SecretsIn(value any) []Secret {
	var secrets []Secret
	for _, part := range Placeholders(value) {
		if part.Secret != "" {
			secrets = append(secrets, part.Secret)
		}
	}
	slices.Sort(secrets)
	return slices.Compact(secrets)
}

// ComputeDigest hashes the plan's meaning: everything but its layout, sources, notes, quotas and digest.
func (p *Plan) ComputeDigest() (string, error) {
	bare := *p
	bare.Digest, bare.SpecFolder, bare.Notes = "", "", nil
	if p.Context != nil {
		context := *p.Context
		context.Quotas, bare.Context = nil, &context
	}
	bare.Connections = make(map[string]Connection, len(p.Connections))
	for label, connection := range p.Connections {
		connection.Source = ""
		bare.Connections[label] = connection
	}
	withoutSources := json.WithMarshalers(json.JoinMarshalers(
		json.MarshalToFunc(func(out *jsontext.Encoder, resource *Resource) error {
			bare := *resource
			bare.Source = ""
			return bare.MarshalJSONTo(out)
		}),
		json.MarshalToFunc(func(out *jsontext.Encoder, action *Action) error {
			type plainAction Action
			bare := plainAction(*action)
			bare.Source = ""
			return json.MarshalEncode(out, &bare)
		})))
	hash := sha256.New()
	if err := json.MarshalWrite(hash, &bare, onAllCores(json.JoinOptions(canonical, withoutSources))); err != nil {
		return "", err
	}
	return "sha256:" + hex.EncodeToString(hash.Sum(nil)), nil
}
