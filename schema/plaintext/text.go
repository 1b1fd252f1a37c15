package plaintext

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// shapes are the secrets that need no name. Each has a hint, in lower case, that spares most lines its regular expression.
var shapes = []struct {
	hint  string
	shape func() *regexp.Regexp
}{
	{"private key", pattern(`-----BEGIN [A-Z ]*PRIVATE KEY`)},
	{"_", pattern(`\b(gh[pousr]_|github_pat_|[sr]k_live_)[\w-]{16,}`)},
	{"glpat-", pattern(`\bglpat-[\w-]{16,}`)},
	{"xox", pattern(`\bxox[abps]-[\w-]{16,}`)},
	{"hvs.", pattern(`\bhvs\.[\w-]{16,}`)},
	{"akia", pattern(`\bAKIA[A-Z0-9]{16}\b`)},
	{".eyj", pattern(`\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.`)}, // a JSON web token
	{".", pattern(`^[a-z0-9]{6}\.[a-z0-9]{16}$`)},       // kubeadm's bootstrap token
	{"bearer ", pattern(`(?i)\bbearer [\w.~+/-]{16,}`)},
	{"basic ", pattern(`(?i)(^|authorization: *)basic [a-z0-9+/]{12,}=*($|["'])`)},
	{"@", pattern(`://[\w-]{20,}@`)}, // a key in place of a user, as in a Sentry DSN
	{"hook", pattern(`://(hooks\.|[\w.-]*webhook)[\w.-]*(/[\w@.-]+)*/[\w-]{8,}`)},
	{"hook", pattern(`://[^\s/]+(/[\w.-]+)*/(web)?hooks?(/\d+)?/[\w-]{16,}`)},
	{"/bot", pattern(`/bot\d+:[\w-]{16,}`)}, // Telegram
}

var (
	// The first group of each of these is a password.
	urlPassword = pattern(`://[^\s:/@]*:([^\s/]+)@`)
	dsnPassword = pattern(`(?:^|[\s"'=])[\w.-]+:(\S+)@(?:(?:tcp6?|unix)?\(|/\w)`)
	urlKey      = pattern(`[?&](?i:key|sig|(?:x-amz-)?signature)=([^\s&"']{16,})`)
	login       = pattern(`(?:^|[\s"'\[,]|\\n)[A-Za-z_][\w.-]*:([^\s"',\]\\]+)`)

	// A setting is a name and a value, as in YAML, JSON, a shell, an INI file or a URL's query.
	setting = pattern(`(/?[\w.-]+)["']?[ \t]*[:=]`)
	flag    = pattern(`\B(-[\w-]+)[ \t]`)
	// value is what follows either: quoted text, the first line of a YAML block, or one word.
	value = pattern(`^[ \t]*(?:\\?"([^"\\\n]*)|'([^'\n]*)|[|>][+-]?[ \t]*\r?\n\s*(.*)|((?i:bearer|basic|token) \S+|(?:ssh-|ecdsa-sha2-).*|[^\s"',;&}\]]+))`)
	// code is a value that opens a list or a struct, is a comment, a flag or a comparison, or calls a function.
	code = pattern(`^([\[{<#=-]|[\w.]+[(\[])`)
)

// textHoldsSecret looks inside a value, such as a URL, a script or cloud-init's data.
func textHoldsSecret(text string) bool {
	rest := text
	for line := range strings.Lines(text) {
		if lineHoldsSecret(strings.TrimRight(line, "\r\n"), rest) {
			return true
		}
		rest = rest[len(line):]
	}
	return strings.Contains(text, "chpasswd") && slices.ContainsFunc(passwordLists(text), hasLogin)
}

// lineHoldsSecret takes a line, and the text from its start on, since a setting's value may be on the next.
func lineHoldsSecret(line, onwards string) bool {
	lower := strings.ToLower(line)
	for _, known := range shapes {
		if strings.Contains(lower, known.hint) && known.shape().MatchString(line) {
			return true
		}
	}
	inLogin := strings.Contains(line, "@") && (capturesPassword(urlPassword(), line) || capturesPassword(dsnPassword(), line))
	inQuery := strings.Contains(line, "?") && capturesPassword(urlKey(), line)
	inSetting := mayBeSecretName(lower) && (setsSecret(setting(), line, onwards) || setsSecret(flag(), line, onwards))
	return inLogin || inQuery || inSetting
}

func capturesPassword(shape *regexp.Regexp, text string) bool {
	return slices.ContainsFunc(shape.FindAllStringSubmatch(text, -1), func(groups []string) bool { return isSpelledOut(groups[1]) })
}

// hasLogin reports whether text has a user:password.
func hasLogin(text string) bool { return capturesPassword(login(), text) }

// setsSecret reports whether one of the names that a shape finds is that of a secret, with the secret after it.
func setsSecret(shape *regexp.Regexp, line, onwards string) bool {
	return slices.ContainsFunc(shape.FindAllStringSubmatchIndex(line, -1), func(at []int) bool {
		name := line[at[2]:at[3]]
		if isPath := name[0] == '/'; isPath || !mayBeSecretName(name) {
			return false
		}
		groups := value().FindStringSubmatch(onwards[at[1]:])
		return groups != nil && !code().MatchString(groups[4]) && namedSecret(name, cmp.Or(groups[1:]...))
	})
}

// passwordLists returns the lines that chpasswd reads: its own, and those of its YAML block or here-document.
func passwordLists(text string) (lines []string) {
	const outside = -1
	blockIndent, inHereDocument := outside, false
	for line := range strings.Lines(text) {
		content := strings.TrimLeft(line, " \t")
		indent := len(line) - len(content)
		switch {
		case strings.Contains(line, "chpasswd"):
			blockIndent, inHereDocument = indent, strings.Contains(line, "<<")
		case strings.TrimSpace(line) == "":
		case inHereDocument && strings.Contains(line, ":"), blockIndent != outside && indent > blockIndent:
		default:
			blockIndent, inHereDocument = outside, false
			continue
		}
		lines = append(lines, line)
	}
	return lines
}
