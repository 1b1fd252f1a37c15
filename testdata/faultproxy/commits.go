package faultproxy

import (
	"bytes"
	"io"
	"net"
	"sync"
	"sync/atomic"
)

// A CommitProxy fronts a PostgreSQL server, and lets a test step in around each commit of a transaction that writes.
type CommitProxy struct {
	listener net.Listener
	server   string
	hooks    atomic.Pointer[commitHooks]
	open     sync.RWMutex // each connection holds it for reading
}

type commitHooks struct {
	before func() bool
	after  func()
}

// NewCommitProxy listens on a unix socket for the server at "host:port". Its clients must not use TLS.
func NewCommitProxy(socket, server string) (*CommitProxy, error) {
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	p := &CommitProxy{listener: listener, server: server}
	p.Watch(func() bool { return true }, func() {})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client)
		}
	}()
	return p, nil
}

// Watch calls before ahead of each commit, which is lost with its connection if that returns false,
// and after once the server has answered and the client does not know yet.
func (p *CommitProxy) Watch(before func() bool, after func()) {
	p.hooks.Store(&commitHooks{before, after})
}

// AwaitIdle returns when the server has ended every session, and so has released their locks.
func (p *CommitProxy) AwaitIdle() {
	p.open.Lock()
	defer p.open.Unlock()
}

// Close stops listening.
func (p *CommitProxy) Close() { _ = p.listener.Close() }

// serve looks into whole reads: a client sends its next statement only when the last is answered.
func (p *CommitProxy) serve(client net.Conn) {
	p.open.RLock()
	defer p.open.RUnlock()
	defer client.Close()
	server, err := net.Dial("tcp", p.server)
	if err != nil {
		return
	}
	defer server.Close()
	var committing atomic.Bool
	go func() {
		readOnly := false
		relay(server, client, func(data []byte) bool {
			if bytes.Contains(data, []byte("BEGIN ")) {
				readOnly = bytes.Contains(data, []byte("READ ONLY"))
			}
			if readOnly || !bytes.HasSuffix(data, []byte("COMMIT\x00")) {
				return true
			}
			deliver := p.hooks.Load().before()
			committing.Store(deliver)
			return deliver
		})
		_ = server.(*net.TCPConn).CloseWrite()
	}()
	relay(client, server, func([]byte) bool {
		if committing.Swap(false) {
			p.hooks.Load().after()
		}
		return true
	})
}

// relay copies until from ends or pass refuses. It reads on when to has gone.
func relay(to io.Writer, from io.Reader, pass func([]byte) bool) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || !pass(buffer[:n]) {
			return
		}
		_, _ = to.Write(buffer[:n])
	}
}
