package store

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/plan/plan/schema"
	"github.com/plan/plan/schema/kinds"
	"github.com/plan/plan/schema/maxsize"
)

// readExport fails on a missing file: nothing could ever be written there, so the name is a mistake.
func readExport(path string) (_ *schema.State, err error) {
	var data []byte
	if path == "-" {
		data, err = maxsize.Document.Read(os.Stdin)
	} else {
		data, err = maxsize.Document.ReadFile(path)
	}
	if err != nil {
		return nil, withoutPath(err)
	}
	state, err := kinds.ReadExport(data)
	if err == nil {
		markInterrupted(state, false)
	}
	return state, err
}

func withoutPath(err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return cause.Err
	}
	return err
}

// loadExport returns a copy whose collections the caller may change.
func loadExport(export *schema.State, revisions bool) *schema.State {
	state := *export
	state.Records, state.Observations, state.Journal = maps.Clone(state.Records), maps.Clone(state.Observations), maps.Clone(state.Journal)
	state.Runs, state.Revisions, state.Steps, state.Drifts = slices.Clone(state.Runs), nil, nil, nil
	if revisions {
		state.Revisions, state.Steps, state.Drifts = slices.Clone(export.Revisions), slices.Clone(export.Steps), slices.Clone(export.Drifts)
	}
	return &state
}
