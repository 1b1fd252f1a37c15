package schema

import (
	"regexp"
	"strings"
)

var addressSyntax = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]*(/[A-Za-z0-9_][A-Za-z0-9_-]*)*$`)

// ValidAddress reports whether s is a resource's keys joined by "/". A key is
// made of letters, digits, "_" and "-", and does not start with "-".
func ValidAddress(s string) bool { return addressSyntax.MatchString(s) }

// Parent returns the address of the enclosing stack; the root stack is "".
func Parent(address string) string {
	return address[:max(strings.LastIndexByte(address, '/'), 0)]
}

// Within reports whether address is scope itself or lies in the stack scope.
func Within(address, scope string) bool {
	return scope == "" || address == scope || strings.HasPrefix(address, scope+"/")
}

// AddressOf returns the address behind a record's key. The two differ for an
// object that is set aside while its replacement is made: its key is "address~n".
func AddressOf(key string) string {
	address, _, _ := strings.Cut(key, "~")
	return address
}
