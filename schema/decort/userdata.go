package decort

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/plan/plan/schema"
)

// ParseUserData reads YAML or JSON text that is empty or a mapping.
func ParseUserData(text string) (data schema.Props, valid bool) {
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) != nil {
		return nil, false
	}
	readAsCloudInit(&document)
	var parsed map[string]any
	if document.Decode(&parsed) != nil {
		return nil, false
	}
	err := schema.Decode(parsed, &data)
	return data, err == nil
}

// readAsCloudInit keeps the meaning of bare values on their way to JSON.
// cloud-init reads YAML 1.1, where no is false, and it wants a date as it was written.
func readAsCloudInit(node *yaml.Node) {
	if node.Kind == yaml.ScalarNode && node.Style == 0 {
		switch word := strings.ToLower(node.Value); {
		case node.Tag == "!!timestamp":
			node.Tag = "!!str"
		case slices.Contains([]string{"yes", "on", "no", "off"}, word):
			node.Tag, node.Value = "!!bool", strconv.FormatBool(word == "yes" || word == "on")
		}
	}
	for i, child := range node.Content {
		if isKey := node.Kind == yaml.MappingNode && i%2 == 0; !isKey {
			readAsCloudInit(child)
		}
	}
}
