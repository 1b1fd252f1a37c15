package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"database/sql/driver"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// postgres is a database whose advisory locks belong to the writers' own connections.
type postgres struct{ config *pgx.ConnConfig }

// A writer gives a silent server up before the server, after 30 seconds, gives
// the writer up and frees its lock. So it has stopped when a successor starts.
const (
	serverPatience = 20 * time.Second
	writerSettings = `SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
		SET tcp_user_timeout = 30000; SET row_security = off;
		SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`
)

// lockKey mixes in the table's identity, so that stores in two schemas have locks of their own.
const lockKey = `($1::bigint # 'plan_stacks'::regclass::oid::bigint)`

// openPostgres also returns the URL without its password and parameters.
func openPostgres(location string) (_ backend, name string, _ error) {
	scheme, rest, _ := strings.Cut(location, "://")
	authority, tail := rest, ""
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		authority, tail = rest[:end], rest[end:]
	}
	// Otherwise a piece of the password would pass for a host or a database, and be printed.
	if strings.ContainsAny(tail, "@#") || strings.Count(authority, "@") > 1 {
		return nil, "", errors.New("the state's URL is ambiguous: in a name or password, write / ? # and @ as %2F %3F %23 and %40")
	}
	if login, hosts, found := strings.Cut(authority, "@"); found {
		user, _, _ := strings.Cut(login, ":")
		authority = user + "@" + hosts
	}
	database, parameters, _ := strings.Cut(tail, "?")
	if strings.Contains(authority+database, "=") {
		return nil, "", errors.New("the state's URL is not valid: its parameters must start with ?")
	}
	// Without its "@host", a login reads as a host and a port.
	if hosts := authority[strings.Index(authority, "@")+1:]; !regexp.MustCompile(`^((\[[^]]*\]|[^:,]*)(:\d*)?(,|$))*$`).MatchString(hosts) {
		return nil, "", errors.New("the state's URL is not valid: write postgres://USER:PASSWORD@HOST:PORT/DATABASE")
	}
	name = scheme + "://" + authority + database
	config, err := pgx.ParseConfig(location)
	if err != nil {
		// The parser's errors quote their input, so it is asked again without the secrets.
		parameters = regexp.MustCompile(`(?i)(^|&)[^&=]*pass[^&=]*=.*`).ReplaceAllString(parameters, "")
		if _, err := pgx.ParseConfig(strings.TrimSuffix(name+"?"+parameters, "?")); err != nil {
			return nil, "", fmt.Errorf("the state's URL is not valid: %w", err)
		}
		return nil, "", fmt.Errorf("state %s: the URL is not valid in or after its password: write %% as %%25 and a space as %%20", name)
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 10 * time.Second
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "plan"
	}
	return postgres{config}, name, nil
}

func (p postgres) open(ctx context.Context, begin string) (*session, error) {
	db, err := newSession(ctx, stdlib.OpenDB(*p.config), begin)
	if err == nil {
		db.patience = serverPatience
	}
	return db, err
}

func (p postgres) read(ctx context.Context, f func(*session) error) error {
	// With row security off, a policy that would hide rows is an error.
	db, err := p.open(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL row_security = off")
	if err != nil {
		return err
	}
	defer db.close()
	return db.transact(ctx, func() error { return f(db) })
}

func (p postgres) connect(ctx context.Context, _ bool) (*session, error) {
	db, err := p.open(ctx, "BEGIN ISOLATION LEVEL READ COMMITTED")
	if err != nil {
		return nil, err
	}
	if _, err := db.exec(ctx, fmt.Sprintf("SET lock_timeout = %d; %s", busyPatience.Milliseconds(), writerSettings)); err != nil {
		db.close()
		return nil, err
	}
	return db, nil
}

func (postgres) excludeMigrations(ctx context.Context, db *session) error {
	_, err := db.exec(ctx, `SELECT pg_advisory_xact_lock($1)`, lockNumber("plan/migration"))
	return err
}

func lockNumber(name string) int64 {
	sum := sha256.Sum256([]byte(name))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

func (postgres) tryLock(ctx context.Context, db *session, stack string) (func(), error) {
	var got bool
	if err := db.row(ctx, []any{&got}, `SELECT pg_try_advisory_lock(`+lockKey+`)`, lockNumber(stack)); err != nil || !got {
		return nil, err
	}
	db.holdsStack = true
	// Closing the connection frees the lock too, but only a moment later.
	return func() { _, _ = db.exec(context.Background(), `SELECT pg_advisory_unlock_all()`) }, nil
}

func (postgres) locked(ctx context.Context, db *session, stack string) (held bool, err error) {
	err = db.row(ctx, []any{&held}, `SELECT EXISTS (
		SELECT 1 FROM pg_catalog.pg_locks
		WHERE locktype = 'advisory' AND granted AND objsubid = 1
		AND database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())
		AND ((classid::bigint << 32) | objid::bigint) = `+lockKey+`)`, lockNumber(stack))
	return held, err
}

func (postgres) isBusy(err error) bool {
	const lockNotAvailable = "55P03"
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	return refused && refusal.Code == lockNotAvailable
}

// blocker names the stack's holder, since a transaction locks the rows of its own stack alone.
func (p postgres) blocker(ctx context.Context, db *session, stack string) string {
	if db == nil || db.holdsStack {
		return unknownBlocker
	}
	h, _ := readHead(ctx, p, db, stack) // the wait goes on without a name
	if h.holder == nil {
		return unknownBlocker
	}
	return describeBlocker(stack, h.holder)
}

func (postgres) explain(err error) error {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	network, broken := errors.AsType[*net.OpError](err)
	if _, connecting := errors.AsType[*pgconn.ConnectError](err); connecting {
		switch {
		case refused:
			return fmt.Errorf("cannot connect: %s", refusal.Message)
		case broken:
			return fmt.Errorf("cannot connect: %w", network)
		}
		return err
	}
	switch {
	case refused && strings.HasPrefix(refusal.Code, "57P"), broken, errors.Is(err, io.ErrUnexpectedEOF),
		errors.Is(err, driver.ErrBadConn), errors.Is(err, sql.ErrConnDone), errors.Is(err, pgconn.ErrConnClosed):
		return errors.New("the connection to PostgreSQL was lost: run the command again when the server is back")
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("PostgreSQL did not answer in time: %w", context.DeadlineExceeded)
	case refused:
		return fmt.Errorf("PostgreSQL refused: %s", refusal.Message)
	}
	return err
}
