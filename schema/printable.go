package schema

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

const blankBraille = '\u2800'

// isHidden reports whether a terminal would act on a character, or a reader take it for a space or for nothing.
func isHidden(c rune) bool {
	if c < utf8.RuneSelf {
		return c < ' ' || c == unicode.MaxASCII
	}
	blank := c == blankBraille || unicode.In(c, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
	return blank || !unicode.IsPrint(c) || c == unicode.ReplacementChar
}

// Printable returns text as one line that shows all it holds: control characters,
// changes of direction and blanks other than the space become escapes.
func Printable(text string) string {
	if !strings.ContainsFunc(text, isHidden) {
		return text
	}
	var out strings.Builder
	for _, c := range text {
		if isHidden(c) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(c), "'"))
		} else {
			out.WriteRune(c)
		}
	}
	return out.String()
}

// PrintableJSON returns JSON of the same meaning, with escapes for what [Printable] would escape in its strings.
func PrintableJSON(data []byte) []byte {
	if !slices.ContainsFunc(data, func(b byte) bool { return b >= unicode.MaxASCII }) {
		return data
	}
	// Below the space, JSON has only its own layout.
	needsEscape := func(c rune) bool { return c > ' ' && c != utf8.RuneError && isHidden(c) }
	var out []byte
	for {
		at := bytes.IndexFunc(data, needsEscape)
		if at < 0 {
			return append(out, data...)
		}
		c, size := utf8.DecodeRune(data[at:])
		out, data = append(out, data[:at]...), data[at+size:]
		for _, unit := range utf16.AppendRune(nil, c) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
}
