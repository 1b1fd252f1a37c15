package heat

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/plan/plan/compiler/convert/internal/draft"
)

const noneType = "OS::Heat::None"

// valueTypes make nothing in the cloud, and become hidden fields.
func valueTypes() map[string]resourceType {
	return map[string]resourceType{
		noneType:                   {"", func(r *resource) { r.unread() }, nil},
		"OS::Heat::Value":          {"", convertValue, valueAttribute("value")},
		"OS::Heat::RandomString":   {"", convertRandom, valueAttribute("value")},
		"OS::Heat::SoftwareConfig": {"", asConfig(convertConfig), valueAttribute("config")},
		"OS::Heat::CloudConfig":    {"", asConfig(convertCloudConfig), valueAttribute("config")},
		"OS::Heat::MultipartMime":  {"", asConfig(convertMultipart), valueAttribute("config")},
	}
}

func (r *resource) hidden() draft.Expr {
	return draft.Codef(draft.TypeOf(r.value), "%s", r.hiddenName())
}

func valueAttribute(name string) func(*resource, attributePath) draft.Expr {
	return func(r *resource, path attributePath) draft.Expr {
		if constant(path[0]) != name {
			return nil
		}
		return follow(r.hidden(), path[1:])
	}
}

func convertValue(r *resource) {
	r.value = draft.First(r.take("value"), draft.Raw(draft.AnyType, "null"))
	if kind, isTyped := parameterTypes[constant(r.take("type"))]; isTyped {
		r.value = coerced(r.value, kind)
	}
}

// generated returns the secret that stands for what Heat made up. One that is adopted has to stay what it is.
func (r *resource) generated(what, filter string) draft.Expr {
	name := draft.Join(r.ownAddress(), r.instance)
	if !r.Adopt {
		const step = "Set the variable PLAN_SECRET_KEY to a random key, and keep it: what Heat made up is derived from that."
		if !slices.Contains(r.spec.Steps, step) {
			r.spec.Steps = append(r.spec.Steps, step)
		}
		return draft.Secret{Name: draft.Join(draft.Text("derived."), name, draft.Text(filter))}
	}
	if r.secrets[what] == nil {
		ending := ""
		if filter != "" {
			ending = "-" + strings.ReplaceAll(what, " ", "-")
		}
		place := "secrets/" + r.key + ending
		if constant(name) != r.key {
			place = "secrets/ADDRESS" + ending + ", where ADDRESS is its address with - for /"
		}
		r.spec.Steps = append(r.spec.Steps, fmt.Sprintf("Save the %s that Heat made for %s (%s) in the file %s.", what, r.name, r.at, place))
		r.secrets[what] = draft.Secret{Name: draft.Join(draft.Text("file.secrets/"), name, draft.Text(ending))}
	}
	return r.secrets[what]
}

// isInName reports whether a random string is a part of some object's name, and so is no secret.
func (r *resource) isInName() bool {
	return slices.ContainsFunc(r.resources, func(other *resource) bool {
		written := other.node.Get("properties")
		pattern := written.Get(patternKeys[other.typeName]).Get("properties")
		return slices.Contains(slices.Concat(r.mentioned(written.Get("name")), r.mentioned(pattern.Get("name"))), r)
	})
}

// convertSuffix makes a text that differs between stacks, as such a string is meant to.
func convertSuffix(r *resource) {
	length := draft.First(draft.AsNumber(r.take("length")), draft.Int(32))
	seed := draft.Join(r.stackName(), draft.Text("-"), r.instance)
	r.value = draft.Codef(draft.TextType, "strings.SliceRunes(hex.Encode(sha256.Sum256(%s)), 0, %s)", seed, length)
	r.description = "It is a part of a name, so it is no secret: digits and letters a to f, made from the stack's name."
	if r.Adopt {
		r.value, r.description = r.ask("value", draft.TextType, "the value that "+r.name+" has"), ""
	}
	r.id = r.hidden()
	r.take("sequence")
	r.take("character_classes")
}

func convertRandom(r *resource) {
	if r.isInName() {
		convertSuffix(r)
		return
	}
	const shortest, whole = 8, 32
	filter := ""
	if length, err := strconv.Atoi(constant(r.given.Get("length"))); err == nil && length >= shortest && length <= whole {
		r.take("length")
		if length < whole && !r.Adopt {
			filter = " | first " + strconv.Itoa(length)
		}
	}
	r.value = r.generated("value", filter)
	r.id = r.hidden()
	r.usual("sequence", draft.Text("lettersdigits"))
	if r.Adopt { // its value is Heat's
		r.unread()
	} else if salt := r.take("salt"); salt != nil {
		r.value = draft.Flawed{Value: r.value, Gap: draft.Gap{Why: "salt has no counterpart: to get another value, add a version such as @2 to the secret"}}
	}
	for _, entry := range r.unread() {
		r.value = draft.Flawed{Value: r.value, Gap: draft.Gapf(entry.At, "%s has no counterpart: plan makes 8 to 32 capital letters and digits, by default 32", entry.Name)}
	}
}

// asConfig lets the text stand for the id, since Heat puts the text in wherever user data names that.
func asConfig(convert func(*resource)) func(*resource) {
	return func(r *resource) {
		convert(r)
		r.id = r.hidden()
	}
}

// convertConfig makes a text for user data. What a deployment would do with it is left out with the deployment.
func convertConfig(r *resource) {
	r.value = draft.First(text(r.take("config")), draft.Text(""))
	r.take("group") // it matters only to a deployment
}

func convertCloudConfig(r *resource) {
	config := draft.First(r.take("cloud_config"), &draft.Struct{})
	r.value = draft.Codef(draft.TextType, `"#cloud-config\n" + yaml.Marshal(%s)`, config)
}

const multipartHelper = `{
boundary: string
parts: [...{subtype: *"plain" | string, filename?: string, text: string}]
result: strings.Join([
"Content-Type: multipart/mixed; boundary=\"==\(boundary)==\"\nMIME-Version: 1.0\n\n",
for part in parts {
strings.Join([
"--==\(boundary)==\n",
if part.subtype != "multipart" {"Content-Type: text/\(part.subtype); charset=\"utf-8\"\n"},
if part.filename != _|_ {"Content-Disposition: attachment; filename=\"\(part.filename)\"\n"},
if part.subtype != "multipart" {"\n"},
"\(part.text)\n",
], "")
},
"--==\(boundary)==--\n",
], "")
}`

// convertMultipart leaves a part that is a message whole, since cloud-init opens one inside another.
func convertMultipart(r *resource) {
	r.take("group")
	r.fields.Add("boundary", draft.Text(r.key))
	r.need("parts", r.structs(func(part *properties) {
		config := part.take("config")
		if constant(part.take("type")) == "multipart" || resourceOf(config, r.typeName) != nil {
			part.fields.Add("subtype", draft.Text("multipart"))
		} else {
			part.need("subtype", text, "subtype")
			part.need("filename", text, "filename")
		}
		part.fields.Add("text", piece(config))
	}), "parts")
	r.value = draft.Codef(draft.TextType, "(%s & %s).result", r.helper("#Multipart", "A MIME message for cloud-init.", multipartHelper), r.fields)
}
