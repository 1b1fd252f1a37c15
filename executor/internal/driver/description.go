package driver

import (
	"regexp"

	"github.com/plan/plan/schema"
)

// A Description is an object's free text, on a platform that has no other place for a mark.
// It is written as "TEXT [plan:MARK NOTE]".
type Description struct {
	Text string
	Mark schema.Mark
	// Note is one word of the driver's own, or "".
	Note string
}

var tagged = regexp.MustCompile(`(?s)\A(?:(.*) )?\[plan:([^\]\s/]+/[^\]\s]+)(?: (\w+))?\]\z`)

// ParseDescription is the inverse of [Description.String].
func ParseDescription(text string) Description {
	found := tagged.FindStringSubmatch(text)
	if found == nil {
		return Description{Text: text}
	}
	return Description{Text: found[1], Mark: schema.Mark(found[2]), Note: found[3]}
}

func (d Description) String() string {
	if d.Mark == "" {
		return d.Text
	}
	tag := "[plan:" + string(d.Mark)
	if d.Note != "" {
		tag += " " + d.Note
	}
	if d.Text == "" {
		return tag + "]"
	}
	return d.Text + " " + tag + "]"
}
