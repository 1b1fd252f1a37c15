package openstack

import (
	"slices"
	"strings"

	"github.com/plan/plan/schema/openstack"
)

// Echoes implements [driver.Echoer]. These facts tell what the names and ids in a server's fields mean.
func (*session) Echoes(fact string) bool {
	if strings.HasPrefix(fact, sentPrefix) {
		return false
	}
	ofName := strings.Contains(fact, " ") // see [openstack.NameFact] and [openstack.ResolvedPrefix]
	return ofName || slices.Contains([]string{openstack.ImageFact, openstack.FlavorFact, flavorNameFact, flavorAskedFact}, fact)
}
