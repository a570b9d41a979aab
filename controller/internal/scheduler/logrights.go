package scheduler

import (
	"context"
	"sync"
	"time"
)

const (
	// logRightsEvery is how soon a right that is granted or taken away is noticed.
	logRightsEvery = time.Minute
	reviewTimeout  = 2 * time.Second
)

// LogRightsAPI says whether the controller may read the logs of a namespace, or of all if that is "".
type LogRightsAPI interface {
	MayReadLogs(ctx context.Context, namespace string) (bool, error)
}

// logRights remembers the answers. It asks only about the namespaces of policies that have keepLog.
type logRights struct {
	api LogRightsAPI
	// answers has a logAnswer for each namespace.
	answers sync.Map
}

type logAnswer struct {
	denied bool
	at     time.Time
}

// denied returns the last answer if there is no new one, and when to ask again.
func (r *logRights) denied(ctx context.Context, namespace string, now time.Time) (_ bool, until time.Time) {
	stored, _ := r.answers.Load(namespace)
	answer, _ := stored.(logAnswer)
	if now.Sub(answer.at).Abs() >= logRightsEvery {
		ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
		defer cancel()
		if allowed, err := r.api.MayReadLogs(ctx, namespace); err == nil {
			answer.denied = !allowed
		}
		answer.at = now
		r.answers.Store(namespace, answer)
	}
	return answer.denied, answer.at.Add(logRightsEvery)
}
