package notify

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

const (
	maxQueued = 10_000
	// maxPerCronJob keeps one CronJob from filling a receiver's queue.
	maxPerCronJob = 500
	maxAge        = 24 * time.Hour

	firstRetry   = time.Second
	longestRetry = time.Minute
	// checkRest suits Healthchecks' five pings a minute for each check.
	checkRest = 15 * time.Second
)

// The reasons for giving a message up.
const (
	reasonRefused     = "Refused"
	reasonExpired     = "Expired"
	reasonRemoved     = "Removed"
	reasonRateLimited = "RateLimited"
)

var reasons = []string{reasonRefused, reasonExpired, reasonRemoved, reasonRateLimited}

type item struct {
	message Message
	queued  time.Time
	done    func()
}

// line is one CronJob's messages for one receiver, oldest first.
type line struct {
	cronJob types.NamespacedName
	items   []*item
	// taken is how many of them are in a request now.
	taken int
	// restUntil is for a line that is resting.
	restUntil time.Time
}

// ending is a message that has left its backlog.
type ending struct {
	item *item
	// reason is empty if it was delivered.
	reason string
}

// backlog is what waits for one receiver, and decides when it may go. It has no lock, clock or network.
type backlog struct {
	// receiver is nil once the file no longer names it.
	receiver *receiver
	// Each line is ready, resting, or in a request.
	lines          map[types.NamespacedName]*line
	ready, resting []*line
	size           int

	inFlight    int
	failures    int
	pausedUntil time.Time
	// retired means that it has asked for no more messages.
	retired bool
}

// attempt is a request, and the lines that it took from.
type attempt struct {
	receiver *receiver
	request  request
	lines    []*line
}

// setReceiver gives a new URL or token a fresh start.
func (b *backlog) setReceiver(r *receiver) {
	if r == nil || b.receiver == nil || !r.isAt(b.receiver) {
		b.failures, b.pausedUntil, b.retired = 0, time.Time{}, false
	}
	b.receiver = r
	for _, l := range b.lines {
		for _, it := range l.items {
			b.withholdLog(it)
		}
	}
}

func (b *backlog) withholdLog(it *item) {
	if b.receiver == nil || !b.receiver.logs {
		it.message.Run.Log = ""
	}
}

func (b *backlog) add(it *item) bool {
	cronJob := types.NamespacedName{Namespace: it.message.Namespace, Name: it.message.CronJob}
	l := b.lines[cronJob]
	if !b.receiver.admits(cronJob.Namespace) || b.size >= maxQueued || l != nil && len(l.items) >= maxPerCronJob {
		return false
	}
	if l == nil {
		if b.lines == nil {
			b.lines = map[types.NamespacedName]*line{}
		}
		l = &line{cronJob: cronJob}
		b.lines[cronJob], b.ready = l, append(b.ready, l)
	}
	b.withholdLog(it)
	l.items = append(l.items, it)
	b.size++
	return true
}

// next returns a request to make now, or else when to ask again. That is zero if only a message or a reply can help.
func (b *backlog) next(now time.Time) (_ *attempt, wakeAt time.Time) {
	for len(b.resting) > 0 && !b.resting[0].restUntil.After(now) {
		b.ready, b.resting = append(b.ready, b.resting[0]), b.resting[1:]
	}
	switch {
	case b.retired:
		return nil, time.Time{}
	case len(b.ready) == 0 && len(b.resting) > 0:
		return nil, b.resting[0].restUntil
	// A receiver in trouble gets one request at a time.
	case len(b.ready) == 0, b.inFlight >= b.receiver.service.inFlight, b.inFlight > 0 && b.failures > 0:
		return nil, time.Time{}
	case b.pausedUntil.After(now):
		return nil, b.pausedUntil
	}
	a := &attempt{receiver: b.receiver, request: b.receiver.service.compose(b.receiver.url, b.ready)}
	for len(b.ready) > 0 && b.ready[0].taken > 0 {
		a.lines, b.ready = append(a.lines, b.ready[0]), b.ready[1:]
	}
	b.inFlight++
	return a, time.Time{}
}

// settle enters a reply. What is left of its lines goes to the back, so that a message that always fails blocks only its own CronJob.
func (b *backlog) settle(a *attempt, r reply, now time.Time) (ended []ending) {
	b.inFlight--
	pause := a.request.pause
	oneCheck := r.verdict == rateLimited && r.retryAfter == 0 && a.receiver.service.audience == Checks
	switch {
	case r.verdict == retired:
		b.retired = b.retired || b.receiver != nil && b.receiver.isAt(a.receiver)
	case r.verdict == delivered || r.verdict == refused:
		b.failures = 0
	case !oneCheck:
		// Requests that were in flight together count as one failure.
		if !b.pausedUntil.After(now) {
			b.failures++
		}
		pause = max(r.retryAfter, min(firstRetry<<min(max(b.failures-1, 0), 10), longestRetry))
	}
	if until := now.Add(pause); until.After(b.pausedUntil) {
		b.pausedUntil = until
	}

	for _, l := range a.lines {
		switch r.verdict {
		case delivered:
			ended = b.end(ended, l, "", func(i int) bool { return i < l.taken })
		case refused:
			ended = b.end(ended, l, reasonRefused, func(i int) bool { return i < l.taken })
		}
		if oneCheck {
			ended = b.dropOutdatedPings(ended, l)
		}
		l.taken = 0
		ended = b.dropStale(ended, l, now)
		switch {
		case len(l.items) == 0:
		case oneCheck:
			l.restUntil, b.resting = now.Add(checkRest), append(b.resting, l)
		default:
			b.ready = append(b.ready, l)
		}
	}
	return ended
}

// dropOutdatedPings keeps a check that is over its limit from falling ever further behind.
// It keeps every failure, the last end, and what follows that.
func (b *backlog) dropOutdatedPings(ended []ending, l *line) []ending {
	lastEnd := len(l.items) - 1
	for lastEnd > 0 && l.items[lastEnd].message.When == v1alpha1.WhenStarted {
		lastEnd--
	}
	return b.end(ended, l, reasonRateLimited, func(i int) bool { return i < lastEnd && l.items[i].message.When != v1alpha1.WhenFailed })
}

// prune gives up what is stale, in the lines that are in no request.
func (b *backlog) prune(now time.Time) (ended []ending) {
	emptied := func(l *line) bool {
		ended = b.dropStale(ended, l, now)
		return len(l.items) == 0
	}
	b.ready, b.resting = slices.DeleteFunc(b.ready, emptied), slices.DeleteFunc(b.resting, emptied)
	return ended
}

func (b *backlog) dropStale(ended []ending, l *line, now time.Time) []ending {
	if !b.receiver.admits(l.cronJob.Namespace) {
		return b.end(ended, l, reasonRemoved, func(int) bool { return true })
	}
	if b.retired {
		return b.end(ended, l, reasonRefused, func(int) bool { return true })
	}
	return b.end(ended, l, reasonExpired, func(i int) bool { return now.Sub(l.items[i].queued) > maxAge })
}

// end moves the chosen items from a line to ended, and forgets a line that is left empty.
func (b *backlog) end(ended []ending, l *line, reason string, chosen func(i int) bool) []ending {
	kept := l.items[:0]
	for i, it := range l.items {
		if chosen(i) {
			ended = append(ended, ending{item: it, reason: reason})
			b.size--
		} else {
			kept = append(kept, it)
		}
	}
	clear(l.items[len(kept):])
	l.items = kept
	if len(kept) == 0 {
		delete(b.lines, l.cronJob)
	}
	return ended
}
