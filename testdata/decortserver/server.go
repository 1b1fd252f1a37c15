// Package decortserver is a stateful DECORT cloud for tests, served over HTTP on loopback.
//
// It is strict: it refuses unknown fields, wrong types and illegal transitions, and
// keeps each such refusal in [Server.Violations]. Where the protocol is unconfirmed,
// [Options] choose between the behaviours that a real cloud might have.
//
// With the zero Options it takes requests as the vendor's Go SDK 1.6.6 sends them, and that SDK reads its replies.
package decortserver

import (
	"encoding/json/v2"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"
)

// The credentials that the server takes.
const (
	AppID     = "test-app"
	AppSecret = "app-secret-7c1e"
	JWT       = "ready-made-token-52ab"
	User      = "alice"
	Password  = "legacy-password-90fd"
)

// Marker is a secret that is in every reply that has room for one, errors included.
const Marker = "MARKER-SECRET-e41b"

const (
	apiPrefix = "/restmachine/cloudapi/"
	ssoPath   = "/v1/oauth/access_token"
)

// Options are the ways in which clouds differ. The zero value is a 3.8.8 platform that is quick.
type Options struct {
	// BareLists answers lists as plain arrays and refuses their filters, as platforms up to 3.8.6 do.
	BareLists bool
	// PageSize caps a page, unless lists are bare.
	PageSize int
	// PagesFromZero numbers the first page 0.
	PagesFromZero bool
	// TaskResult is the shape of a task's result: "number" (or ""), "string" or "array", which the vendor's SDK reads, or "null" or "empty".
	TaskResult string
	// Delay is how long a transition takes; 0 is 5 ms.
	Delay time.Duration
	// HideCreating leaves a cluster out of every reply until its task ends.
	HideCreating bool
	// FailCreate fails create tasks. They leave nothing ("clean") or a MODELED record ("modeled").
	FailCreate string
	// Tasks answers every change with a task id and does not block.
	Tasks bool
	// Eager makes restore also enable, and enable also start.
	Eager bool
	// QuoteText sends the kubeconfig and user data as JSON strings.
	QuoteText bool
	// EmptyGet answers k8s/get of a deleted or unknown cluster with an empty body.
	EmptyGet bool
	// GroupCPUs limits each resource group, and AccountRAM each account, in MB. 0 is no limit. They are shown, not enforced.
	GroupCPUs, AccountRAM int
	// TokenLife is how long a login lasts; 0 is what the client asks for.
	TokenLife time.Duration
}

// A Server is one cloud: its controller and its SSO share an address.
type Server struct {
	// URL is the controller's and the SSO's address.
	URL string

	http    *httptest.Server
	closing chan struct{}

	mu         sync.Mutex
	options    Options
	hooks      []Hook
	calls      []Call
	violations []string
	tokens     map[string]time.Time
	clusters   []*Cluster
	tasks      []*task
	events     []event
	lastID     map[string]int
}

// New starts a server. The caller closes it.
func New(options Options) *Server { return start(options, (*httptest.Server).Start) }

// NewTLS is like [New], with the self-signed [Server.Certificate].
func NewTLS(options Options) *Server { return start(options, (*httptest.Server).StartTLS) }

func start(options Options, listen func(*httptest.Server)) *Server {
	s := &Server{
		options: options, closing: make(chan struct{}), tokens: map[string]time.Time{},
		lastID: map[string]int{"cluster": 100, "group": 200, "node": 1000},
	}
	s.http = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.http.Config.ErrorLog = log.New(io.Discard, "", 0) // clients are killed and refuse certificates on purpose
	listen(s.http)
	s.URL = s.http.URL
	return s
}

// Close stops the server and ends the calls that hang.
func (s *Server) Close() {
	close(s.closing)
	s.http.Close()
}

// Certificate returns the PEM certificate of a server made by [NewTLS].
func (s *Server) Certificate() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.http.Certificate().Raw}))
}

// Env returns the variables, as NAME=value, with which a client finds the server and logs in.
func (s *Server) Env() []string {
	return []string{
		"DECORT_CONTROLLER_URL=" + s.URL, "DECORT_OAUTH2_URL=" + s.URL,
		"DECORT_APP_ID=" + AppID, "DECORT_APP_SECRET=" + AppSecret,
	}
}

// Configure edits the options.
func (s *Server) Configure(edit func(*Options)) {
	defer s.lock()()
	edit(&s.options)
}

// Violations lists the requests that a correct client would not have sent.
func (s *Server) Violations() []string {
	defer s.lock()()
	return slices.Clone(s.violations)
}

// lock takes the lock and catches up with the transitions that are due. It returns the unlock.
func (s *Server) lock() func() {
	s.mu.Lock()
	s.advance(time.Now())
	return s.mu.Unlock
}

// An event is the end of a transition.
type event struct {
	at     time.Time
	finish func()
}

func (s *Server) later(finish func()) time.Time {
	delay := s.options.Delay
	if delay == 0 {
		delay = 5 * time.Millisecond
	}
	at := time.Now().Add(delay)
	s.events = append(s.events, event{at, finish})
	return at
}

func (s *Server) advance(now time.Time) {
	s.events = slices.DeleteFunc(s.events, func(e event) bool {
		if e.at.After(now) {
			return false
		}
		e.finish()
		return true
	})
}

// Settle ends every transition now.
func (s *Server) Settle() {
	defer s.lock()()
	s.advance(time.Now().AddDate(1, 0, 0))
}

// A reply is an HTTP answer that is held back until notBefore.
type reply struct {
	status    int
	body      string
	notBefore time.Time
}

func text(body string) reply { return reply{status: http.StatusOK, body: body} }

func value(v any) reply {
	body, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return text(string(body))
}

func refuse(status int, format string, args ...any) reply {
	return reply{status: status, body: fmt.Sprintf(format, args...)}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	call := Call{Path: strings.TrimPrefix(r.URL.Path, apiPrefix), Phase: Before}
	if r.URL.Path == ssoPath {
		call.Path = Login
	}
	var unreadable error
	call.Params, unreadable = readParams(r, endpoints()[call.Path].multipart)
	call.Write = endpoints()[call.Path].writes
	if s.intercepted(w, r, call) {
		return
	}
	answer := s.answer(r, call, unreadable)
	call.Phase = After
	if s.intercepted(w, r, call) {
		return
	}
	select {
	case <-time.After(time.Until(answer.notBefore)):
	case <-r.Context().Done():
	case <-s.closing:
	}
	if answer.status != http.StatusOK {
		answer.body += " " + Marker + " " + call.Params.Encode()
	}
	w.WriteHeader(answer.status)
	_, _ = io.WriteString(w, answer.body) // the client may have been killed
}

func (s *Server) answer(r *http.Request, call Call, unreadable error) (answer reply) {
	defer s.lock()()
	s.calls = append(s.calls, call)
	defer func() {
		if answer.status == http.StatusBadRequest || answer.status == http.StatusConflict {
			s.violations = append(s.violations, call.Path+": "+answer.body)
		}
	}()
	endpoint, known := endpoints()[call.Path]
	switch {
	case !known || call.Path != Login && !strings.HasPrefix(r.URL.Path, apiPrefix):
		return refuse(http.StatusBadRequest, "no such call")
	case r.Method != http.MethodPost:
		return refuse(http.StatusBadRequest, "method %s", r.Method)
	case unreadable != nil:
		return refuse(http.StatusBadRequest, "%v", unreadable)
	case !endpoint.open && r.Header.Get("Accept") != "application/json":
		return refuse(http.StatusBadRequest, "the call must accept application/json")
	case !endpoint.open && !s.authorized(r, call.Params):
		return refuse(http.StatusUnauthorized, "bad or expired credential")
	}
	fields := endpoint.fields
	if !endpoint.open {
		fields += " authkey"
	}
	if !s.options.BareLists {
		fields += " " + endpoint.filters
	}
	if err := validate(call.Params, fields); err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	return endpoint.handle(s, params{call.Params})
}
