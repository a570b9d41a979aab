package scheduler

import "time"

const (
	firstRetry   = time.Second
	longestRetry = 64 * time.Second
)

// backoff spaces out the attempts at one kind of work for one CronJob.
type backoff struct {
	failures int
	until    time.Time
}

// fail doubles the delay, from firstRetry up to longestRetry.
func (b *backoff) fail(now time.Time) {
	b.until = now.Add(min(firstRetry<<min(b.failures, 10), longestRetry))
	b.failures++
}

// failSoftly allows one more attempt at once before it backs off.
func (b *backoff) failSoftly(now time.Time) {
	b.fail(now)
	if b.failures == 1 {
		b.until = time.Time{}
	}
}

func (b *backoff) reset() { *b = backoff{} }

// notBefore is zero once the delay is over, and also when the clock has stepped
// back a long way since the failure.
func (b *backoff) notBefore(now time.Time) time.Time {
	if !now.Before(b.until) || b.until.Sub(now) > longestRetry {
		return time.Time{}
	}
	return b.until
}
