package openstack

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/plan/plan/executor/internal/driver"
)

// OpenStack's creates are not idempotent, and an object is not listed until its
// request has been handled. So the time of each create is noted before it is sent,
// and one that got no answer is given this long to show before it counts as lost.
const grace = 30 * time.Second

const (
	sentPrefix = "sent "
	// resentFact says that a create was repeated, so the first may yet make a twin.
	resentFact = "resent"
	// routerPiece stands where a kind does, for the router of a network.
	routerPiece = "openstack.router"
)

func sentFact(kind string) string { return sentPrefix + strings.TrimPrefix(kind, "openstack.") }

// idFact is the key of the id that a create of that kind returned.
func idFact(kind string) string { return strings.TrimPrefix(kind, "openstack.") + "ID" }

// graceLeft returns how much longer an unanswered create may take effect.
func graceLeft(sent string) time.Duration {
	at, err := time.Parse(time.RFC3339Nano, sent)
	if err != nil {
		return 0
	}
	return min(time.Until(at.Add(grace)), grace)
}

// inDoubt reports whether a create of the target or of a piece of it may still be under way.
func inDoubt(t *driver.Target) bool {
	for key, value := range t.Facts {
		if strings.HasPrefix(key, sentPrefix) && graceLeft(value) > 0 {
			return true
		}
	}
	return false
}

// awaitSent returns the object of an earlier create that got no answer, or nil if there is none.
func awaitSent[T object](ctx context.Context, step *driver.Step, l *listing[T], kind string) (*T, error) {
	sent := step.Facts[sentFact(kind)]
	if sent == "" {
		return nil, nil
	}
	deadline := time.Now().Add(graceLeft(sent))
	var found *T
	err := driver.Poll(ctx, 2*time.Second, func() (bool, error) {
		late := !time.Now().Before(deadline)
		x, err := l.fresh(ctx)
		if err != nil {
			return false, err
		}
		if marked := x.marked(step.Mark); len(marked) > 0 {
			found = marked[0]
		}
		return found != nil || late, nil
	})
	return found, err
}

// createOnce sends a create whose body holds the step's mark, unless an earlier one has taken effect.
// The facts are noted before the request, and the object's id after it.
func createOnce[T object](ctx context.Context, step *driver.Step, l *listing[T], kind string, facts map[string]string, send func() (*T, error)) (*T, error) {
	defer l.outdate()
	key := sentFact(kind)
	made, err := awaitSent(ctx, step, l, kind)
	if err != nil {
		return nil, err
	}
	if made == nil {
		intent := map[string]string{key: time.Now().UTC().Format(time.RFC3339Nano), idFact(kind): ""}
		maps.Copy(intent, facts)
		if step.Facts[key] != "" {
			intent[resentFact] = "true"
		}
		if err := step.Note(intent); err != nil {
			return nil, err
		}
		if made, err = send(); err != nil {
			if hadNoEffect(err) {
				err = errors.Join(err, step.Note(map[string]string{key: ""}))
			}
			return nil, err
		}
	}
	return made, step.Note(map[string]string{key: "", idFact(kind): (*made).identity().id})
}

// toDelete returns the ids that the deletion of a step's object covers: the one
// that was found, and whatever a create that got no answer has made.
func toDelete[T object](ctx context.Context, step *driver.Step, l *listing[T]) ([]string, error) {
	var ids []string
	if step.Found.Exists {
		ids = append(ids, step.Found.ID)
	} else if late, err := awaitSent(ctx, step, l, step.Kind); err != nil {
		return nil, err
	} else if late != nil {
		ids = append(ids, (*late).identity().id)
	}
	twins, err := twinsOf(ctx, step, l, ids)
	return append(ids, twins...), err
}

// twinsOf returns the ids of what a repeated create made besides the given objects.
func twinsOf[T object](ctx context.Context, step *driver.Step, l *listing[T], ids []string) ([]string, error) {
	if step.Facts[resentFact] == "" {
		return nil, nil
	}
	x, err := l.fresh(ctx)
	if err != nil {
		return nil, err
	}
	var twins []string
	for _, o := range x.marked(step.Mark) {
		if who := (*o).identity(); !slices.Contains(ids, who.id) && slices.Contains(step.Names(), who.name) {
			twins = append(twins, who.id)
		}
	}
	return twins, nil
}
