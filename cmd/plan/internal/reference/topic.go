// Package reference turns the embedded CUE definitions into what people and other
// tools read: a list of fields, JSON Schema, and a CUE package for editors.
package reference

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/host"
	"github.com/plan/plan/schema/kinds"
)

// PlanTopic is the name of the plan format's topic.
const PlanTopic = "plan"

const (
	rootTopic        = "spec"
	connectionSuffix = ".connection"
)

// A Topic is a kind, a platform's connection, or a document such as a spec or a plan.
type Topic struct {
	// Name is such as "lxd.instance", "lxd.connection" or "plan".
	Name string
	// Summary says what the topic is.
	Summary string

	kind   *schema.Kind // nil unless the topic is a kind
	source *source
}

// Topics returns every topic: those of a spec, and then the other documents.
func Topics() []*Topic {
	topics := []*Topic{
		newTopic(rootTopic, nil, parse(schema.CommonDefinition, "#Root")),
		newTopic(schema.StackKind, nil, parse(schema.CommonDefinition, "#Stack")),
	}
	for _, platform := range kinds.Platforms() {
		topics = append(topics, newTopic(platform.Name+connectionSuffix, nil, parse(platform.Connection, specDefinition).withKind(platform.Name, "The platform.")))
		for _, kind := range platform.Kinds {
			whole := parse(kind.Definition, specDefinition).withKind(kind.Name, "The type of the resource.")
			whole.inherit(parse(schema.CommonDefinition, specDefinition))
			whole.setDefault("allowReplace", !kind.HoldsData)
			topics = append(topics, newTopic(kind.Name, kind, whole))
		}
	}
	return append(topics,
		newTopic("policy", nil, parse(schema.RuleDefinition, specDefinition)),
		newTopic("waiver", nil, parse(schema.WaiverDefinition, specDefinition)),
		newTopic(PlanTopic, nil, parse(schema.PlanDefinition, specDefinition)))
}

func newTopic(name string, kind *schema.Kind, source *source) *Topic {
	return &Topic{Name: name, Summary: source.doc, kind: kind, source: source}
}

// Find returns the topic of that name. A platform's name stands for its connection;
// "bridge" stands for the one kind of the host.
func Find(name string) (*Topic, error) {
	var names, near []string
	for _, topic := range Topics() {
		if topic.Name == name || topic.Name == name+connectionSuffix {
			return topic, nil
		}
		names = append(names, topic.Name)
		if platform, short, _ := strings.Cut(topic.Name, "."); name == short || name == platform {
			if topic.Name == host.BridgeKind {
				return topic, nil
			}
			near = append(near, strconv.Quote(topic.Name))
		}
	}
	hint := schema.Suggest(name, names)
	if len(near) > 0 {
		hint = "did you mean " + strings.Join(near, " or ") + "?"
	}
	return nil, fmt.Errorf("there is no schema named %q\n    %s (plan schema --list names them all)", name, hint)
}

// CUE returns the topic's definition as a CUE file that stands alone.
func (t *Topic) CUE() string { return t.source.String() }
