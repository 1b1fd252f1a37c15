package schema

import "regexp"

// ValidStackName reports whether s can name a spec's stack: up to 100 letters,
// digits, "_", "-" and ".", of which the first is neither "-" nor ".".
func ValidStackName(s string) bool {
	return regexp.MustCompile(`^\w[\w.-]{0,99}$`).MatchString(s)
}
