package store

import (
	"context"
	"fmt"

	"github.com/plan/plan/schema"
)

// migrations[n] takes a store from format n to n+1; format 0 is an empty
// database. A step that has been released is never edited.
var migrations = [][]string{{
	`CREATE TABLE plan_format (format BIGINT NOT NULL)`,
	`INSERT INTO plan_format VALUES (0)`,
	`CREATE TABLE plan_stacks (
		name      TEXT PRIMARY KEY,
		lineage   TEXT NOT NULL DEFAULT '',
		serial    BIGINT NOT NULL DEFAULT 0,
		hash_key  TEXT NOT NULL DEFAULT '',
		commits   BIGINT NOT NULL DEFAULT 0,
		fence     BIGINT NOT NULL DEFAULT 0,
		run_fence BIGINT NOT NULL DEFAULT 0,
		holder    TEXT NOT NULL DEFAULT '',
		cancel    TEXT NOT NULL DEFAULT ''
	)`,
	`CREATE TABLE plan_items (
		stack    TEXT NOT NULL,
		part     TEXT NOT NULL,
		key      TEXT NOT NULL,
		body     TEXT NOT NULL,
		checksum BIGINT NOT NULL,
		PRIMARY KEY (stack, part, key)
	)`,
}}

func newerFormat(format, known int) error {
	return fmt.Errorf("it has format %d, and this version of plan reads up to format %d: upgrade plan", format, known)
}

// readFormat returns the store's format, and refuses one that is newer than known.
func readFormat(ctx context.Context, b backend, db *session, known int) (format int, err error) {
	if present, err := b.hasTables(ctx, db); err != nil || !present {
		return 0, err
	}
	if err := db.row(ctx, []any{&format}, `SELECT COALESCE(MAX(format), 0) FROM plan_format`); err != nil {
		return 0, err
	}
	switch {
	case format < 1:
		return 0, damaged("its format version is missing")
	case format > known:
		return 0, newerFormat(format, known)
	}
	return format, nil
}

// migrate takes the store through the steps that it lacks, all or none.
func migrate(ctx context.Context, b backend, db *session, steps [][]string) error {
	if format, err := readFormat(ctx, b, db, len(steps)); err != nil || format == len(steps) {
		return err
	}
	return db.transact(ctx, func() error {
		if err := b.excludeMigrations(ctx, db); err != nil {
			return err
		}
		format, err := readFormat(ctx, b, db, len(steps))
		if err != nil {
			return err
		}
		if format == 0 {
			if err := b.confirmAbsence(ctx, db); err != nil {
				return err
			}
		}
		for _, step := range steps[format:] {
			for _, statement := range step {
				if _, err := db.exec(ctx, statement); err != nil {
					return err
				}
			}
		}
		_, err = db.exec(ctx, `UPDATE plan_format SET format = $1`, len(steps))
		return err
	})
}

func damaged(cause string) error {
	return schema.Problem{Message: "it is damaged: " + cause, Hint: "move it aside and restore an export with  plan state copy FILE.json STATE"}
}
