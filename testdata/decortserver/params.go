package decortserver

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// readParams reads the body, in the one encoding that the call has. A file part becomes the parameter "NAME@file".
func readParams(r *http.Request, isMultipart bool) (url.Values, error) {
	want := "application/x-www-form-urlencoded"
	if isMultipart {
		want = "multipart/form-data"
	}
	contentType, _, err := mime.ParseMediaType(r.Header.Get("Content-Type"))
	switch {
	case err != nil || contentType != want:
		return nil, fmt.Errorf("the content type must be %s", want)
	case r.URL.RawQuery != "":
		return nil, errors.New("parameters belong in the body")
	case !isMultipart:
		err := r.ParseForm()
		return r.Form, err
	}
	if err := r.ParseMultipartForm(1 << 24); err != nil {
		return nil, err
	}
	for name, files := range r.MultipartForm.File {
		if files[0].Filename != "ca.crt" || files[0].Header.Get("Content-Type") != "application/octet-stream" {
			return nil, errors.New("the file must be ca.crt, of type application/octet-stream")
		}
		file, err := files[0].Open()
		if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(file)
		if err = errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		r.Form.Set(name+"@file", string(content))
	}
	return r.Form, nil
}

// validate holds values to fields, which are words of the form NAME[:TYPE][*]; a star means required.
// Like the vendor's SDK, it takes an empty value or a 0 as no value, which is left out.
func validate(values url.Values, fields string) error {
	types := map[string]string{}
	for field := range strings.FieldsSeq(fields) {
		field, required := strings.CutSuffix(field, "*")
		name, kind, _ := strings.Cut(field, ":")
		types[name] = kind
		if required && values.Get(name) == "" {
			return fmt.Errorf("%s is required", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		kind, known := types[name]
		if !known {
			return fmt.Errorf("unknown field %s", name)
		}
		if len(values[name]) > 1 && kind != "list" && kind != "pairs" && kind != "taints" {
			return fmt.Errorf("%s is repeated", name)
		}
		for _, v := range values[name] {
			if v == "" {
				return fmt.Errorf("%s is empty", name)
			}
			if !wellFormed(kind, v) {
				return fmt.Errorf("%s is not of type %s", name, kind)
			}
		}
	}
	return nil
}

var taintSyntax = regexp.MustCompile(`^[^=:]+=[^=:]*:(NoSchedule|PreferNoSchedule|NoExecute)$`)

func wellFormed(kind, v string) bool {
	switch kind {
	case "int":
		n, err := strconv.Atoi(v)
		return err == nil && n > 0
	case "bool":
		return v == "true" || v == "false"
	case "json":
		return jsontext.Value(v).IsValid()
	case "pairs":
		return strings.Index(v, "=") > 0
	case "taints":
		return taintSyntax.MatchString(v)
	case "chipset":
		return v == "i440fx" || v == "Q35"
	}
	return true
}

// params have passed [validate].
type params struct{ url.Values }

// number returns a field, or fallback if it is missing.
func (p params) number(name string, fallback int) int {
	if n, _ := strconv.Atoi(p.Get(name)); n != 0 {
		return n
	}
	return fallback
}

func (p params) flag(name string, fallback bool) bool {
	if !p.Has(name) {
		return fallback
	}
	return p.Get(name) == "true"
}
