package queue

import "time"

const (
	firstRetry   = time.Second
	longestRetry = 64 * time.Second
)

// Backoff spaces out the attempts at one kind of work for one key.
type Backoff struct {
	Failures int
	Until    time.Time
}

// Fail doubles the delay, from firstRetry up to longestRetry.
func (b *Backoff) Fail(now time.Time) {
	b.Until = now.Add(min(firstRetry<<min(b.Failures, 10), longestRetry))
	b.Failures++
}

// FailSoftly allows one more attempt at once before it backs off.
func (b *Backoff) FailSoftly(now time.Time) {
	b.Fail(now)
	if b.Failures == 1 {
		b.Until = time.Time{}
	}
}

// Reset ends the delay.
func (b *Backoff) Reset() { *b = Backoff{} }

// NotBefore is zero once the delay is over, and also when the clock has stepped
// back a long way since the failure.
func (b *Backoff) NotBefore(now time.Time) time.Time {
	if !now.Before(b.Until) || b.Until.Sub(now) > longestRetry {
		return time.Time{}
	}
	return b.Until
}
