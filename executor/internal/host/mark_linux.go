package host

import (
	"crypto/sha256"
	"fmt"
	"net"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
)

const maxAlias = 255

// markIn returns the mark at the end of a link's alias, after whatever a person wrote there.
func markIn(alias string) schema.Mark { return driver.ParseDescription(alias).Mark }

// withMark returns an alias with the given mark, or with none for "".
func withMark(alias string, mark schema.Mark) (string, error) {
	marked := driver.Description{Text: driver.ParseDescription(alias).Text, Mark: mark}.String()
	if excess := len(marked) - maxAlias; excess > 0 {
		return "", fmt.Errorf("the link's alias leaves no room for the ownership mark\nshorten it by %d bytes", excess)
	}
	return marked, nil
}

// birthAddress is the hardware address that a bridge is created with. The kernel
// ignores an alias in that call, so this is the mark until the alias is set.
func birthAddress(mark schema.Mark) net.HardwareAddr {
	sum := sha256.Sum256([]byte(mark))
	sum[0] = sum[0]&^1 | 2 // unicast, locally administered
	return sum[:6]
}
