package pipeline

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/maxsize"
)

// A forge is GitHub or GitLab, as one job sees it.
type forge interface {
	// branch is the one that the job runs on, and actor the user who started the job.
	branch() string
	actor() string
	// openRequests lists those that are to be merged into the job's branch.
	openRequests() ([]request, error)
	// requestsWith lists those that have brought or would bring a commit.
	requestsWith(commit string) ([]request, error)
	// approvers returns who has approved a request, and who has merged it.
	approvers(*request) (approvers []string, merger string, err error)
	// comments lists the pipeline's own, oldest first.
	comments(*request) ([]comment, error)
	addComment(r *request, body string) error
	editComment(r *request, id int64, body string) error
	deleteComment(r *request, id int64) error
	// setStatus puts the result of a review on the request's last commit.
	setStatus(r *request, passed bool) error
}

// statusName is that of the commit status which a protected branch requires.
const statusName = "plan"

// A request is a pull request or a merge request.
type request struct {
	number int
	head   string // its last commit
	target string // the branch that it is merged into
	source string // on GitLab, the branch that it comes from, unless that is in a fork
	merged bool
}

type comment struct {
	id   int64
	body string
}

type commentBody struct {
	Body string `json:"body"`
}

// An api is a REST interface with JSON bodies.
type api struct{ url, token string }

// call sends a body and decodes the reply, unless they are nil.
func (a api) call(method, path string, body, reply any) error {
	var sent []byte
	if body != nil {
		var err error
		if sent, err = json.Marshal(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequest(method, a.url+path, bytes.NewReader(sent))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+a.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Client{Timeout: time.Minute}).Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	received, err := maxsize.Reply.Read(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode >= http.StatusMultipleChoices:
		const mostShown = 300
		return schema.Problem{
			Message: fmt.Sprintf("the forge answered %s to %s %s: %s", response.Status, method, request.URL.Path, received[:min(len(received), mostShown)]),
			Hint:    "check that FORGE_TOKEN is valid and may do that, and run the job again",
		}
	case reply == nil:
		return nil
	}
	return json.Unmarshal(received, reply)
}

// list reads every page of a listing.
func list[T any](a api, path string) (all []T, err error) {
	separator := "?"
	if strings.Contains(path, "?") {
		separator = "&"
	}
	for page := 1; ; page++ {
		var items []T
		err := a.call(http.MethodGet, fmt.Sprintf("%s%sper_page=100&page=%d", path, separator, page), nil, &items)
		if err != nil || len(items) == 0 {
			return all, err
		}
		all = append(all, items...)
	}
}
