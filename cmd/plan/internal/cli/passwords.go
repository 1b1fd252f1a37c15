package cli

import (
	"regexp"
	"strconv"
	"strings"
)

var passwordPatterns = []*regexp.Regexp{regexp.MustCompile(`(?s)://[^:/@]*(:.+)@`), regexp.MustCompile(`(?i)password(=[^&\s]+)`)}

// withoutPasswords takes out of a message the password of any URL among the arguments: a
// state's URL in the wrong place comes back as an unknown flag, command or file.
func withoutPasswords(message string, args []string) string {
	for _, arg := range args {
		for _, pattern := range passwordPatterns {
			if found := pattern.FindStringSubmatch(arg); found != nil {
				password, mask := found[1], found[1][:1]+"…"
				quoted := strconv.Quote(password)
				message = strings.NewReplacer(password, mask, quoted[1:len(quoted)-1], mask).Replace(message)
			}
		}
	}
	return message
}
