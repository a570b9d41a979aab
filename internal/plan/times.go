package plan

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// maxStepBack is how far ahead a stored time may be and still be explained by
// a clock that stepped back. Such a time is waited for.
const maxStepBack = 3 * time.Hour

// MaxServerLead is how far another machine's clock may be ahead of ours.
const MaxServerLead = 5 * time.Minute

// FarAhead reports whether a stored time is too far in the future to be true.
func FarAhead(t, now time.Time) bool {
	return t.Unix()-now.Unix() > int64(maxStepBack/time.Second)
}

// WholeSeconds gives a time in the form that plans use, which == can compare.
func WholeSeconds(t time.Time) time.Time { return time.Unix(t.Unix(), 0).UTC() }

func seconds(t *metav1.Time) time.Time {
	if t.IsZero() {
		return time.Time{}
	}
	return WholeSeconds(t.Time)
}

// Latest returns the latest of the times.
func Latest(times ...time.Time) (last time.Time) {
	for _, t := range times {
		if t.After(last) {
			last = t
		}
	}
	return last
}

// Earliest returns the earliest of the times that are set.
func Earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}

// Reached reports whether a time that may be unset has come.
func Reached(t, now time.Time) bool { return !t.IsZero() && !now.Before(t) }

// Stamp writes a time for events and logs.
func Stamp(t time.Time) string { return t.Format(time.RFC3339) }
