package lxd

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/canonical/lxd/shared/units"

	"github.com/plan/plan/schema"
)

// The keys that limit what an instance uses.
const (
	CPUKey    = "limits.cpu"
	MemoryKey = "limits.memory"
)

const minMemory = 1 << 20

// checkSize refuses the sizes that LXD would.
func checkSize(path schema.Path, value string, report schema.Report) {
	if value == "" || !schema.Known(value) {
		return
	}
	isMemory := path[len(path)-1] == MemoryKey
	if share, ok := strings.CutSuffix(value, "%"); ok && isMemory {
		if percent, err := strconv.Atoi(share); err != nil || percent <= 0 {
			report.Error(path, fmt.Sprintf("%q is not a share of the host's memory", value), `write a whole number above zero, such as "50%"`)
		}
		return
	}
	switch bytes, err := units.ParseByteSizeString(value); {
	case err != nil:
		report.Error(path, fmt.Sprintf("%q is not a size", value), suggestSize(value))
	case isMemory && bytes < minMemory:
		report.Error(path, fmt.Sprintf("%d bytes is less than LXD's minimum of 1MiB", bytes), `write it with a unit, such as "512MiB"`)
	}
}

// SizeAtMost reports whether both texts are sizes, and the first is above zero and within the second.
func SizeAtMost(size, limit string) bool {
	bytes, sizeErr := units.ParseByteSizeString(size)
	most, limitErr := units.ParseByteSizeString(limit)
	return sizeErr == nil && limitErr == nil && 0 < bytes && bytes <= most
}

var looseSize = regexp.MustCompile(`(?i)^(\d+) ?([kmgtpe])i?b?$`)

func suggestSize(value string) string {
	if parts := looseSize.FindStringSubmatch(value); parts != nil {
		return fmt.Sprintf(`did you mean "%s%siB"?`, parts[1], strings.ToUpper(parts[2]))
	}
	return `write a whole number and a unit, such as "1536MiB" or "2GB"`
}
