package specgen

import (
	"net/netip"
	"regexp"
	"strings"
	"sync"
)

// A piece is a text between two others.
type piece struct{ before, text, after string }

// frames are the forms that have free text inside them, as their second group.
var frames = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		regexp.MustCompile(`^((?:ssh|ecdsa|sk)-[\w@.-]+ AAAA[A-Za-z0-9+/]+=* ?)(.*)()$`),         // a public key, and its comment
		regexp.MustCompile(`^([\w./-]+=)([\w.-]*)(:(?:NoSchedule|PreferNoSchedule|NoExecute))$`), // a taint, which is sorted by its key
	}
})

// freeText returns the piece of a text that could be anything.
func freeText(text string) piece {
	for _, frame := range frames() {
		if groups := frame.FindStringSubmatch(text); groups != nil {
			return piece{groups[1], groups[2], groups[3]}
		}
	}
	return piece{text: text}
}

var harmlessForm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(` + strings.Join([]string{
		`(?s:.{0,3})|[\s\x{feff}]*`,            // too little to hide
		`-?\d{1,5}(\.\d{1,3})?`,                // a count or a port; more digits could be a key
		`\d{1,6}(ms|[smhd%]|[kKmMgGT]i?[bB]?)`, // a duration or a size
		`v?\d{1,4}(\.\d{1,3}){1,2}`,            // a version
		`(C|[a-z]{2}_[A-Z]{2})(\.(?i:utf-?8))?`,
		`Etc/UTC|(Africa|America|Asia|Atlantic|Australia|Europe|Pacific)/[A-Z][a-z]+(_[A-Z][a-z]+)?`,
		`(?i:true|false|none|null|auto|custom|default|(en|dis)abled|prod|production|staging|development|test|testing|` +
			`trace|debug|info|warn|warning|error|json|text|localhost|noninteractive|unlimited)`,
		`((/(usr|local|s?bin|lib|opt|snap|root|home|var|tmp|run|etc|srv|www|mnt|media|data|log|dev))+/?:?)+`, // the usual folders
	}, "|") + `)$`)
})

// harmless reports whether a text has a form that leaves no room for a secret.
func harmless(text string) bool {
	return harmlessForm().MatchString(text) || isAddress(text)
}

// isAddress is false for an IPv6 address with a zone, which can be any text.
func isAddress(text string) bool {
	_, errAddress := netip.ParseAddr(text)
	_, errPrefix := netip.ParsePrefix(text)
	_, errPort := netip.ParseAddrPort(text)
	parses := errAddress == nil || errPrefix == nil || errPort == nil
	return parses && !strings.Contains(text, "%")
}
