package host

import (
	"crypto/sha256"
	"net"
	"regexp"
	"strings"
	"sync"

	"github.com/plan/plan/schema"
)

const maxAlias = 255

// The mark is the end of the link's alias, after whatever a person wrote there.
var aliasMark = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(` ?\[plan ([^\s\]]+)\]$`) })

func markIn(alias string) schema.Mark {
	if found := aliasMark().FindStringSubmatch(alias); found != nil {
		return schema.Mark(found[1])
	}
	return ""
}

// withMark returns an alias with the given mark, or with none for "".
func withMark(alias string, mark schema.Mark) string {
	alias = aliasMark().ReplaceAllLiteralString(alias, "")
	if mark == "" {
		return alias
	}
	suffix := " [plan " + string(mark) + "]"
	return strings.TrimPrefix(alias[:min(len(alias), maxAlias-len(suffix))]+suffix, " ")
}

// birthAddress is the hardware address that a bridge is created with. The kernel
// ignores an alias in that call, so this is the mark until the alias is set.
func birthAddress(mark schema.Mark) net.HardwareAddr {
	sum := sha256.Sum256([]byte(mark))
	sum[0] = sum[0]&^1 | 2 // unicast, locally administered
	return sum[:6]
}
