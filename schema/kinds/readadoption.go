package kinds

import (
	"errors"
	"fmt"

	"github.com/plan/plan/schema"
)

// ReadAdoption decodes and checks the document that an exec with --export wrote.
func ReadAdoption(data []byte) (*schema.Adoption, error) {
	var document schema.Adoption
	if err := schema.DecodeDocument(data, &document); err != nil {
		return nil, fmt.Errorf("not an adoption document: %w", err)
	}
	switch {
	case document.Format > schema.StateFormat:
		return nil, newerFormat("adoption document", document.Format, schema.StateFormat)
	case document.Format < 1 || document.Abandoned == "":
		return nil, errors.New("not an adoption document: plan exec --export writes one")
	}
	for _, key := range schema.SortedKeys(document.Records) {
		if fault := recordFault(key, document.Records[key]); fault != "" {
			return nil, fmt.Errorf("not a valid adoption document: record %q: %s", key, fault)
		}
	}
	return &document, nil
}
