package decort

import (
	"bytes"
	"context"
	"crypto/tls"
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/plan/plan/executor/internal/driver"
	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/maxsize"
)

// Replies can hold secrets, so no error in this package quotes one.

const (
	apiPrefix     = "/restmachine/cloudapi/"
	parallelReads = 8
)

type request struct {
	name, url string
	form      url.Values
	bearer    string
	// multipart is set for k8s/create, which the vendor's SDK sends so with or without a certificate.
	multipart   bool
	certificate string
}

// A statusError is a reply other than 200.
type statusError struct {
	call   string
	status int
}

func (e *statusError) Error() string {
	return fmt.Sprintf("DECORT answered %s with %d %s", e.call, e.status, http.StatusText(e.status))
}

func statusOf(err error) int {
	if failure, ok := errors.AsType[*statusError](err); ok {
		return failure.status
	}
	return 0
}

// refused reports whether the server gave an answer that asking again will not change.
func refused(err error) bool { return statusOf(err) != 0 && !driver.IsTransient(err) }

// unreachable reports whether what was asked for is missing or forbidden; which status means which is not known.
func unreachable(err error) bool {
	return statusOf(err) == http.StatusNotFound || statusOf(err) == http.StatusForbidden
}

// withoutEffect reports whether a failed call certainly did nothing.
func withoutEffect(err error) bool {
	operation, _ := errors.AsType[*net.OpError](err)
	_, atLogin := errors.AsType[*loginError](err)
	refused := statusOf(err)/100 == 4 && statusOf(err) != http.StatusRequestTimeout
	neverSent := operation != nil && operation.Op == "dial"
	return refused || atLogin || neverSent
}

// gaveUp reports whether the server has stopped working on a failed call. A gateway's error does not say so.
func gaveUp(err error) bool {
	return statusOf(err) == http.StatusInternalServerError || statusOf(err) == http.StatusServiceUnavailable
}

func (r request) body() (contentType string, body []byte) {
	if !r.multipart {
		return "application/x-www-form-urlencoded", []byte(r.form.Encode())
	}
	var buffer bytes.Buffer // writes to it cannot fail
	parts := multipart.NewWriter(&buffer)
	for _, name := range schema.SortedKeys(r.form) {
		for _, value := range r.form[name] {
			_ = parts.WriteField(name, value)
		}
	}
	if r.certificate != "" {
		file, _ := parts.CreateFormFile("oidcCertificate", "ca.crt")
		_, _ = io.WriteString(file, r.certificate)
	}
	_ = parts.Close()
	return parts.FormDataContentType(), buffer.Bytes()
}

func (c cloud) send(ctx context.Context, r request, limit time.Duration) ([]byte, error) {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	body, err := c.exchange(limited, r)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case err == nil || statusOf(err) != 0:
		return body, err
	case ctx.Err() != nil:
		return nil, fmt.Errorf("DECORT has not answered %s: %w", r.name, ctx.Err())
	case limited.Err() != nil:
		return nil, driver.Transient(fmt.Errorf("DECORT did not answer %s within %s", r.name, limit.Round(time.Millisecond)))
	case untrusted:
		return nil, fmt.Errorf("%w; give the connection a caCert", err)
	}
	return nil, driver.FromNetwork(fmt.Errorf("DECORT did not answer %s: %w", r.name, err))
}

func (c cloud) exchange(ctx context.Context, r request) ([]byte, error) {
	contentType, body := r.body()
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	post.Header.Set("Content-Type", contentType)
	if r.bearer != "" {
		post.Header.Set("Authorization", "bearer "+r.bearer)
	}
	if r.bearer != "" || r.form.Has("authkey") {
		post.Header.Set("Accept", "application/json")
	}
	reply, err := c.http.Do(post)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, driver.FromHTTP(&statusError{r.name, reply.StatusCode}, reply.StatusCode, reply.Header)
	}
	// A reply that is too long is an error, never a shorter reply.
	return maxsize.Reply.Read(reply.Body)
}

// call sends one API request. A rejected credential means that nothing was done, so it logs in again, once.
func (c cloud) call(ctx context.Context, r request, limit time.Duration) ([]byte, error) {
	r.url, r.form = c.controller+apiPrefix+r.name, maps.Clone(r.form)
	for rejected := ""; ; {
		credential, err := c.login.current(ctx, c, rejected)
		if err != nil {
			return nil, err
		}
		if c.login.inForm {
			r.form.Set("authkey", credential)
		} else {
			r.bearer = credential
		}
		body, err := c.send(ctx, r, limit)
		switch {
		case statusOf(err) != http.StatusUnauthorized:
			return body, err
		case !c.login.renewable():
			return nil, fmt.Errorf("%w: the jwt is wrong or has expired, and cannot be renewed", err)
		case rejected != "":
			return nil, fmt.Errorf("%w, also after a new login", err)
		}
		rejected = credential
	}
}

// api returns a request with the given names and values. It leaves out what is unset: 0, "" and empty lists.
func api(name string, fields map[string]any) request {
	form := url.Values{}
	for field, value := range fields {
		switch v := value.(type) {
		case []string:
			form[field] = v
		case schema.Props:
			if len(v) > 0 {
				form.Set(field, jsonText(v))
			}
		default:
			if v != nil && v != 0 && v != "" {
				form.Set(field, fmt.Sprint(v))
			}
		}
	}
	return request{name: name, form: form}
}

func jsonText(value any) string {
	text, _ := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // plain data always encodes
	return string(text)
}

// decode reads as the vendor's SDK does, in any case: its models spell one name as both "consumed" and "Consumed".
func decode(call string, body []byte, into any) error {
	if jsonv1.Unmarshal(body, into) != nil {
		return fmt.Errorf("DECORT's answer to %s is not of the expected shape: is the controller's URL right?", call)
	}
	return nil
}

// get reads one object. An empty reply, which can mean that there is none, gives the zero value.
func get[T any](ctx context.Context, c cloud, r request) (T, error) {
	var object T
	body, err := c.call(ctx, r, c.readLimit())
	if err == nil && len(bytes.TrimSpace(body)) > 0 {
		err = decode(r.name, body, &object)
	}
	return object, err
}

// text reads a document that may or may not come as a JSON string.
func (c cloud) text(ctx context.Context, r request) (string, error) {
	body, err := c.call(ctx, r, c.readLimit())
	var unquoted string
	if json.Unmarshal(body, &unquoted) == nil {
		return unquoted, err
	}
	return string(body), err
}

// list reads a whole list, or fails: a list with a gap would make a cluster look absent.
// It asks for pages only if the plain reply is short, and works whether they start at 0 or 1.
func list[T interface{ key() string }](ctx context.Context, c cloud, r request) ([]T, error) {
	var items []T
	seen, total := map[string]bool{}, 0
	for number := 0; ; number++ {
		body, err := c.call(ctx, r, c.readLimit())
		if err != nil {
			return nil, err
		}
		if number == 0 && jsontext.Value(body).Kind() == '[' {
			err := decode(r.name, body, &items)
			return items, err
		}
		var page struct {
			Data       []T  `json:"data"`
			EntryCount *int `json:"entryCount"`
		}
		if err := decode(r.name, body, &page); err != nil {
			return nil, err
		}
		if page.EntryCount == nil {
			return nil, fmt.Errorf("DECORT's answer to %s is not a list", r.name)
		}
		if number == 0 {
			total = *page.EntryCount
			r.form.Set("size", strconv.Itoa(len(page.Data)))
		}
		before := len(items)
		for _, item := range page.Data {
			if !seen[item.key()] {
				seen[item.key()], items = true, append(items, item)
			}
		}
		switch {
		case *page.EntryCount != total:
			return nil, driver.Transient(fmt.Errorf("%s changed while it was read", r.name))
		case len(items) >= total:
			return items, nil
		case len(items) == before && number != 1:
			return nil, fmt.Errorf("DECORT's %s has %d entries, and its pages hold only %d", r.name, total, len(items))
		}
		r.form.Set("page", strconv.Itoa(number+1))
	}
}
