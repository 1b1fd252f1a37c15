package decort

import (
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/plan/plan/schema"
)

// ParseUserData reads YAML or JSON text that is empty or a mapping. It refuses what would be lost on the way to JSON.
func ParseUserData(text string) (schema.Props, error) {
	switch firstLine, _, _ := strings.Cut(text, "\n"); {
	case strings.HasPrefix(firstLine, "#!"):
		return nil, errNoMapping
	case strings.HasPrefix(firstLine, "##") && strings.Contains(strings.ToLower(firstLine), "template:"):
		return nil, errors.New("is a template, and its first line would be lost, since the platform takes only JSON")
	}
	var document, next yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", errNoMapping, err)
	}
	if err := decoder.Decode(&next); !errors.Is(err, io.EOF) {
		return nil, errors.New("goes on after its first YAML document")
	}
	if err := readAsCloudInit(&document); err != nil {
		return nil, err
	}
	if tag := document.Content[0].ShortTag(); tag != "!!map" && tag != "!!null" {
		return nil, errNoMapping
	}
	var parsed map[string]any
	if err := document.Decode(&parsed); err != nil {
		return nil, fmt.Errorf("%w: %w", errNoMapping, err)
	}
	data, err := schema.DecodeAs[schema.Props](parsed)
	if err != nil {
		return nil, fmt.Errorf("has no JSON form: %w", err)
	}
	return data, nil
}

var errNoMapping = errors.New("is not a YAML mapping")

// numberSyntax matches what YAML 1.1 takes for a number too: not 12e3, 0o17 or 089.
var numberSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[-+]?(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*|[0-9_]*\.[0-9_]*([eE][-+][0-9]+)?|\.(?i:inf|nan))$`)
})

// readAsCloudInit keeps the meaning of bare values on their way to JSON.
// cloud-init reads YAML 1.1, where no is false, and it wants a date as it was written.
func readAsCloudInit(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		schema.DropYAMLFilters(node)
	}
	if node.Kind == yaml.ScalarNode && node.Style == 0 {
		isNumber := node.Tag == "!!int" || node.Tag == "!!float"
		switch word := strings.ToLower(node.Value); {
		case node.Tag == "!!timestamp", isNumber && !numberSyntax().MatchString(node.Value):
			node.Tag = "!!str"
		case slices.Contains([]string{"yes", "on", "no", "off"}, word):
			node.Tag, node.Value = "!!bool", strconv.FormatBool(word == "yes" || word == "on")
		case isNumber:
			var number float64
			if err := node.Decode(&number); err != nil || math.Abs(number) >= 1<<53 {
				return fmt.Errorf("has a number on line %d that is too large to be kept exactly, unless it is in quotes", node.Line)
			}
		}
	}
	for i, child := range node.Content {
		if isKey := node.Kind == yaml.MappingNode && i%2 == 0; isKey {
			continue
		}
		if err := readAsCloudInit(child); err != nil {
			return err
		}
	}
	return nil
}
