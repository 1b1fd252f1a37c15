package decortserver

import (
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
)

// Login is the path of a [Call] to the SSO.
const Login = "sso/login"

// A Phase says whether the server has taken a call on yet.
type Phase string

// The phases. After is when the work has begun, or is done if it takes no time, and the reply is not yet sent.
const (
	Before Phase = "before"
	After  Phase = "after"
)

// A Call is one request.
type Call struct {
	// Path is the group and the method, such as "k8s/create".
	Path   string
	Params url.Values
	Phase  Phase
	// Write says that the call changes something.
	Write bool
}

// A Fault takes the place of a reply. In the phase Before, the call has no effect. The zero value is no fault.
type Fault struct {
	// Status is an HTTP status to answer with. The body holds [Marker] and echoes the request.
	Status     int
	RetryAfter string
	// Drop closes the connection.
	Drop bool
	// Hang holds the connection until the client gives up.
	Hang bool
}

// A Hook runs twice for each call, once in each phase. It may block, and may use the server.
type Hook func(Call) Fault

// Intercept adds a hook.
func (s *Server) Intercept(hook Hook) {
	defer s.lock()()
	s.hooks = append(s.hooks, hook)
}

// ClearHooks removes every hook.
func (s *Server) ClearHooks() {
	defer s.lock()()
	s.hooks = nil
}

// Times returns a hook that gives the first n calls of a path a fault.
func Times(n int, phase Phase, path string, fault Fault) Hook {
	var seen atomic.Int64
	return func(call Call) Fault {
		if call.Phase == phase && call.Path == path && seen.Add(1) <= int64(n) {
			return fault
		}
		return Fault{}
	}
}

// Calls returns the calls that were taken on since it was last asked.
func (s *Server) Calls() []Call {
	defer s.lock()()
	calls := s.calls
	s.calls = nil
	return calls
}

func (s *Server) intercepted(w http.ResponseWriter, r *http.Request, call Call) bool {
	unlock := s.lock()
	hooks := slices.Clone(s.hooks)
	unlock()
	for _, hook := range hooks {
		fault := hook(call)
		if fault == (Fault{}) {
			continue
		}
		if fault.Hang {
			select {
			case <-r.Context().Done():
			case <-s.closing:
			}
		}
		if fault.Status == 0 {
			panic(http.ErrAbortHandler)
		}
		if fault.RetryAfter != "" {
			w.Header().Set("Retry-After", fault.RetryAfter)
		}
		http.Error(w, Marker+" "+call.Params.Encode(), fault.Status)
		return true
	}
	return false
}
