package lxd

import (
	"slices"
	"testing"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/lxd"
)

func TestTableHasEveryKind(t *testing.T) {
	var declared []string
	for _, kind := range lxd.Platform.Kinds {
		declared = append(declared, kind.Name)
	}
	if driven := schema.SortedKeys(table); !slices.Equal(driven, slices.Sorted(slices.Values(declared))) {
		t.Errorf("the table has %q, and the schema %q", driven, declared)
	}
}
