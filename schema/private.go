package schema

import (
	"regexp"
	"strings"
)

// The markers that stand for a text which was read from a server and is not published.
const (
	// Differs stands for free text that is not what the spec says.
	Differs = "(differs)"
	// SecretDiffers stands for a value that is not the secret it should be.
	SecretDiffers = "(differs from the secret)"
)

var markers = regexp.MustCompile(`(\(differs(?: from the secret)?)(?: #[0-9a-f]{16})?\)`)

// WithFingerprint returns a marker that tells one withheld value from another, by the start of a keyed hash in hex.
func WithFingerprint(marker, hash string) string {
	return strings.TrimSuffix(marker, ")") + " #" + hash[:16] + ")"
}

// WithoutFingerprints returns a JSON value with its markers as people are shown them.
func WithoutFingerprints(value any) any {
	return MapStrings(value, func(text string) string {
		if !isMarker(text) {
			return text
		}
		return markers.ReplaceAllString(text, "$1)")
	})
}

func isMarker(text string) bool {
	return strings.HasPrefix(text, "(differs") && markers.FindString(text) == text
}

// Withheld reports whether a JSON value holds a marker in place of a real text.
func Withheld(value any) bool {
	actual := false
	visitStrings(value, func(text string) { actual = actual || isMarker(text) })
	return actual
}

// MayBeSame reports whether two observed values are equal as far as can be told.
// A marker has no fingerprint where the state's key was not at hand, and then matches any other.
func MayBeSame(a, b any) bool {
	plainA, plainB := WithoutFingerprints(a), WithoutFingerprints(b)
	bothFingerprinted := !Equal(a, plainA) && !Equal(b, plainB)
	if bothFingerprinted {
		return Equal(a, b)
	}
	return Equal(plainA, plainB)
}

// Publishes reports whether the text at a path is declared harmless, whatever a server holds there.
// In the path, the elements of lists are left out.
func (k *Kind) Publishes(path Path) bool {
	if path[0] == "name" {
		return true
	}
	for field := range k.Fields().Along(path) {
		if field.Public {
			return true
		}
	}
	return false
}
