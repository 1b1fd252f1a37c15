package schema

import "slices"

// PeerUses lists the objects of its own kind that r names in lists of rules. An object can be there without
// its rules, so peers may name each other.
func (k *Kind) PeerUses(r *Resource) (uses []Use) {
	if !slices.ContainsFunc(k.Fields(), (*Field).HasRules) {
		return nil
	}
	for _, use := range k.Uses(r, Connection{Kind: k.Platform.Name}) {
		if use.Kind == k.Name && k.Fields().Get(use.Path[0]).HasRules() {
			uses = append(uses, use)
		}
	}
	return uses
}
