package heat

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/draft"
	"github.com/plan/plan/compiler/convert/internal/input"
)

// inScript keeps a script of which one value cannot be converted, with a word in the place of that.
func inScript(part draft.Expr) draft.Expr {
	if gap := draft.GapIn(part); gap != nil {
		return draft.Flawed{Value: draft.Text("LEFT_OUT"), Gap: *gap}
	}
	return part
}

// piece returns a value as Heat puts it into a text.
func piece(value draft.Expr) draft.Expr {
	if choice, isChoice := value.(draft.Choice); isChoice {
		return draft.Choice{Condition: choice.Condition, Then: piece(choice.Then), Else: piece(choice.Else)}
	}
	if code, _ := value.(draft.Code); code.Parameter != nil && code.Parameter.Type == draft.AnyType {
		return draft.Codef(draft.TextType, "json.Marshal(%s)", value)
	}
	return draft.First(draft.AsText(value), draft.Text(""))
}

func hasLines(e draft.Expr) bool {
	written, _ := e.(draft.Text)
	return strings.Contains(string(written), "\n")
}

func (s scope) listJoin(args *input.Node) draft.Expr {
	values := s.values(args.Items())
	if len(values) < 2 {
		return malformed(args)
	}
	separator, all := values[0], concatenated(values[1:])
	items, isPlain := itemsOf(all)
	if !isPlain {
		return draft.Codef(draft.TextType, "strings.Join(%s, %s)", texts(all), separator)
	}
	isScript := hasLines(separator) || slices.ContainsFunc(items, hasLines)
	var parts []draft.Expr
	for i, item := range items {
		if item = piece(item); isScript {
			item = inScript(item)
		}
		if i > 0 {
			parts = append(parts, separator)
		}
		parts = append(parts, item)
	}
	return draft.Join(parts...)
}

func (s scope) strReplace(args *input.Node) draft.Expr {
	return s.replace(s.value(args.Get("template")), s.value(args.Get("params")), args)
}

func (s scope) fnReplace(args *input.Node) draft.Expr {
	values := s.values(args.Items())
	if len(values) != 2 {
		return malformed(args)
	}
	return s.replace(values[1], values[0], args)
}

const replaceHelper = `{
text: string
values: [string]: _
let names = list.Sort([for name, _ in values {name}], {x: _, y: _, less: len(x) > len(y)})
let pattern = strings.Join([for name in names {regexp.QuoteMeta(name)}], "|")
let pieces = strings.Split(regexp.ReplaceAll(pattern, text, "\u0000${0}\u0000"), "\u0000")
result: strings.Join([for piece in pieces {[if values[piece] != _|_ {"\(values[piece])"}, piece][0]}], "")
}`

func (s scope) replace(template, params draft.Expr, args *input.Node) draft.Expr {
	if template == nil || params == nil {
		return malformed(args)
	}
	given, isWritten := params.(*draft.Struct)
	return draft.Map(template, func(template draft.Expr) draft.Expr {
		values := params
		if isWritten {
			pieces := &draft.Struct{}
			_, isFile := template.(draft.Handle)
			parts, _ := template.(draft.Concat)
			for _, entry := range given.Entries {
				value := piece(s.spec.Concealed(entry.Value, draft.Identifier(entry.Key), entry.At))
				if isFile || hasLines(template) || slices.ContainsFunc(parts, hasLines) {
					value = inScript(value)
				}
				pieces.Add(entry.Key, value)
			}
			slices.SortStableFunc(pieces.Entries, func(a, b *draft.Entry) int { return cmp.Compare(len(b.Key), len(a.Key)) })
			if isSpelledOut(template) {
				return substitute(template, pieces.Entries)
			}
			values = pieces
		}
		call := &draft.Struct{}
		call.Add("text", draft.Computed(template))
		call.Add("values", values)
		helper := s.helper("#Replace", "Puts values into a text, as Heat's str_replace does.", replaceHelper)
		return draft.Codef(draft.TextType, "(%s & %s).result", helper, call)
	})
}

// isSpelledOut reports whether a text has no part that only CUE will know, other than references.
func isSpelledOut(e draft.Expr) bool {
	switch e.(type) {
	case draft.Text, draft.Concat:
		return true
	}
	return false
}

// substitute puts each value in the place of its key, in all the text of an expression. An earlier key goes first, and no value is searched.
func substitute(e draft.Expr, values []*draft.Entry) draft.Expr {
	return draft.Rewrite(e, func(part draft.Expr) draft.Expr {
		written, isText := part.(draft.Text)
		if !isText {
			return substituteLater(part, values)
		} else if len(values) == 0 {
			return part
		}
		if values[0].Key == "" {
			return substitute(part, values[1:])
		}
		var parts []draft.Expr
		for i, between := range strings.Split(string(written), values[0].Key) {
			if i > 0 {
				parts = append(parts, values[0].Value)
			}
			parts = append(parts, substitute(draft.Text(between), values[1:]))
		}
		return draft.Join(parts...)
	})
}

// substituteLater leaves the work to CUE for a file or a parameter's default that has one of the keys.
func substituteLater(part draft.Expr, values []*draft.Entry) draft.Expr {
	var known draft.Expr
	switch part := part.(type) {
	case draft.Handle:
		known = part.Value
	case draft.Code:
		known = part.Parameter.Default
	}
	for _, value := range values {
		if value.Key != "" && draft.TypeOf(part) == draft.TextType && strings.Contains(constant(known), value.Key) {
			part = draft.Codef(draft.TextType, "strings.Replace(%s, %s, %s, -1)", part, draft.Text(value.Key), draft.Join(value.Value))
		}
	}
	return part
}

func (s scope) strSplit(args *input.Node) draft.Expr {
	values := s.values(args.Items())
	if len(values) != 2 && len(values) != 3 {
		return malformed(args)
	}
	// The sample has parts enough for any position.
	if separator, isText := values[0].(draft.Text); isText {
		draft.Suppose(values[1], draft.Text(strings.Repeat("1"+string(separator), 9)))
	}
	return follow(draft.Codef(draft.ListType, "strings.Split(%s, %s)", values[1], values[0]), values[2:])
}

var digests = map[string]string{"md5": "md5.Sum", "sha1": "sha1.Sum", "sha224": "sha256.Sum224", "sha256": "sha256.Sum256", "sha384": "sha512.Sum384", "sha512": "sha512.Sum512"}

func (s scope) digest(args *input.Node) draft.Expr {
	parts := args.Items()
	if len(parts) != 2 {
		return malformed(args)
	}
	sum := digests[strings.ToLower(parts[0].Text())]
	if sum == "" {
		return draft.Gapf(args.At, "CUE has no such digest")
	}
	return draft.Codef(draft.TextType, "hex.Encode("+sum+"(%s))", draft.Computed(s.value(parts[1])))
}

// makeURL leaves out a URL with a part that Heat would escape, unless that is a constant.
func (s scope) makeURL(args *input.Node) draft.Expr {
	part := func(key string) draft.Expr { return s.value(args.Get(key)) }
	escaped := func(value draft.Expr, keep string) draft.Expr {
		written, isText := draft.Join(value).(draft.Text)
		if !isText {
			return draft.Flawed{Value: value, Gap: draft.Gapf(args.At, "make_url would escape this part, and here it is put in as it is")}
		}
		return draft.Text(quoteURL(string(written), keep))
	}
	var parts []draft.Expr
	add := func(before string, value draft.Expr) { parts = append(parts, draft.Text(before), value) }
	if scheme := part("scheme"); scheme != nil {
		parts = append(parts, scheme, draft.Text(":"))
	}
	add("//", nil)
	if user := part("username"); user != nil {
		add("", escaped(user, ""))
		if password := part("password"); password != nil {
			add(":", escaped(password, ""))
		}
		add("@", nil)
	}
	host := part("host")
	if written, _ := host.(draft.Text); strings.Contains(string(written), ":") && !strings.HasPrefix(string(written), "[") {
		host = "[" + written + "]"
	}
	add("", host)
	if port := part("port"); port != nil {
		add(":", port)
	}
	if path := part("path"); path != nil {
		if written, isText := path.(draft.Text); isText && !strings.HasPrefix(string(written), "/") {
			add("/", nil)
		}
		add("", escaped(path, "/"))
	}
	separator := "?"
	for _, pair := range args.Get("query").Pairs() {
		add(separator+quoteURL(pair.Key, " /")+"=", escaped(s.value(pair.Value), " /"))
		separator = "&"
	}
	if fragment := part("fragment"); fragment != nil {
		add("#", escaped(fragment, "/"))
	}
	return draft.Join(parts...)
}

// quoteURL escapes as Python does. If keep has a space, that becomes "+".
func quoteURL(plain, keep string) string {
	quoted := url.QueryEscape(plain)
	if !strings.Contains(keep, " ") {
		quoted = strings.ReplaceAll(quoted, "+", "%20")
	}
	if strings.Contains(keep, "/") {
		quoted = strings.ReplaceAll(quoted, "%2F", "/")
	}
	return quoted
}
