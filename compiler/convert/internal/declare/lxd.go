package declare

import (
	"slices"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/jinja"
)

// Both tools hand LXD's own structures to its API.

// Instance reads what the tools have in common for an instance.
func (a *Arguments) Instance() {
	a.Need("source", a.source, "source")
	a.Need("architecture", Text, "architecture")
	a.Need("profiles", Texts, "profiles")
	a.Config()
	a.Need("devices", AsIs, "devices")
	a.Need("ephemeral", draft.AsBool, "ephemeral")
}

func (a *Arguments) source(value draft.Expr) draft.Expr {
	if draft.TypeOf(value) == draft.TextType {
		return value
	}
	return a.Within(value, func(source *Arguments) {
		switch kind := source.Word("image", "type"); kind {
		case "image":
			source.Usual(draft.Text("pull"), "mode")
			for _, name := range []string{"alias", "fingerprint", "server", "protocol", "certificate"} {
				source.Need(name, Text, name)
			}
			source.Need("properties", AsIs, "properties")
		case "copy":
			source.Refuse("project")
			source.Need("copy", Text, "source")
		case "none":
			source.Set("none", draft.Bool(true))
		default:
			source.Fail(draft.Gapf(a.At, "a source of the type %s has no counterpart", kind))
		}
	})
}

// Config reads LXD's keys, of which each can be left out alone.
func (a *Arguments) Config() {
	a.Need("config", func(value draft.Expr) draft.Expr {
		given, isWritten := value.(*draft.Struct)
		if !isWritten {
			return value
		}
		config := &draft.Struct{}
		for _, entry := range given.Entries {
			config.Append(&draft.Entry{Key: entry.Key, Name: entry.Key, At: a.At, Value: entry.Value})
		}
		return config
	}, "config")
}

// Exclusive says that the tool removes the keys and devices that it is not given. A key that is left out is not to be removed.
func (a *Arguments) Exclusive(isOn draft.Expr) {
	config, isWritten := a.Fields.Get("config").(*draft.Struct)
	if isWritten && slices.ContainsFunc(config.Entries, func(key *draft.Entry) bool { return draft.GapIn(key.Value) != nil }) {
		return
	}
	a.Set("exclusive", draft.If(isOn, draft.Bool(true), nil))
}

// BuiltIn takes over the profile or project "default", which LXD makes itself.
func (a *Arguments) BuiltIn(name draft.Expr) {
	if slices.Contains(namesOf(name), "default") {
		a.Set("adopt", draft.If(a.Engine.Compare(a.At, "==", name, draft.Text("default")), draft.Bool(true), nil))
	}
}

// IsSocket reports whether an address of LXD is a local one while the parameters are at their defaults.
func IsSocket(address draft.Expr) bool {
	samples := jinja.Samples(address)
	return len(samples) > 0 && !slices.ContainsFunc(namesOf(address), func(text string) bool { return strings.HasPrefix(text, "http") })
}
