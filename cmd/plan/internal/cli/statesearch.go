package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/plan/plan/executor"
	"github.com/plan/plan/schema"
)

// defaultState is the state's location, from the working folder, where none is named.
var defaultState = filepath.Join(".plan", "state.db")

// checkFolder is for a stack that the state does not have. It refuses to plan the stack anew merely
// because the command was typed below the folder that has its state, or away from the spec's folder.
func (f *stateFlags) checkFolder(ctx context.Context, stack string, specs []string) error {
	if f.named() != "" {
		return nil
	}
	folders, err := foldersAbove()
	if err != nil {
		return err
	}
	for _, spec := range specs {
		folders = append(folders, spec, filepath.Dir(spec))
	}
	for _, folder := range folders {
		location := filepath.Join(folder, defaultState)
		if holdsStack(ctx, location, stack) {
			return schema.Problem{
				Message: fmt.Sprintf("stack %q is recorded in %s, not in this folder's %s", stack, location, defaultState),
				Hint:    fmt.Sprintf("run plan in that folder, or add --state %s; --state %s starts a second stack here", location, defaultState),
			}
		}
	}
	return nil
}

// foldersAbove returns the working folder's parents as relative paths, the nearest first.
func foldersAbove() ([]string, error) {
	folder, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	var above []string
	for up := ".."; folder != filepath.Dir(folder); up = filepath.Join(up, "..") {
		above, folder = append(above, up), filepath.Dir(folder)
	}
	return above, nil
}

// holdsStack is false for a file that cannot be read, which is someone else's state or none.
func holdsStack(ctx context.Context, location, stack string) bool {
	store, err := executor.OpenStore(location)
	if err != nil {
		return false
	}
	defer func() { _ = store.Close() }()
	stacks, err := store.Stacks(ctx)
	return err == nil && slices.Contains(stacks, stack)
}
