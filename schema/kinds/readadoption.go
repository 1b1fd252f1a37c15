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
		return nil, fmt.Errorf("the adoption document has format %d and this build reads format %d: upgrade plan", document.Format, schema.StateFormat)
	case document.Format < 1 || document.Abandoned == "":
		return nil, errors.New("not an adoption document: plan exec --export writes one")
	}
	for _, key := range schema.SortedKeys(document.Records) {
		record := document.Records[key]
		if record == nil || record.Resource == nil || !schema.ValidAddress(schema.AddressOf(key)) {
			return nil, fmt.Errorf("not a valid adoption document: %q is not a record", key)
		}
		for _, resource := range append([]*schema.Resource{record.Resource}, record.Attempts...) {
			if resource == nil || Get(resource.Kind) == nil || Get(resource.Kind).Fits(resource.Props) != nil {
				return nil, fmt.Errorf("not a valid adoption document: %q is of no known kind", key)
			}
		}
	}
	return &document, nil
}
