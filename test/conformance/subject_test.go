package conformance

import (
	"fmt"
	"slices"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
)

// subject is a CronJob under test, as it was when it was created.
type subject struct {
	*batchv1.CronJob
	t        *testing.T
	in       *namespace
	expected []step
}

// changes returns the history of the CronJob, its Jobs and its events.
func (c *subject) changes() []change {
	return slices.DeleteFunc(c.in.history.all(), func(seen change) bool { return seen.about != c.UID })
}

func (c *subject) matching(s step) []change {
	return slices.DeleteFunc(c.changes(), func(seen change) bool { return !s.matches(seen) })
}

// await waits until the history has these steps in this order, with any other
// changes in between, and returns the change that matched the last.
func (c *subject) await(steps ...step) (last change) {
	c.t.Helper()
	for i, s := range steps {
		what := fmt.Sprintf("%s (%s, step %d of %d)", s.what, c.Name, i+1, len(steps))
		check.Eventually(c.t, what, func() bool {
			rest := c.changes()
			for _, s := range steps[:i+1] {
				at := slices.IndexFunc(rest, s.matches)
				if at < 0 {
					return false
				}
				last, rest = rest[at], rest[at+1:]
			}
			return true
		})
	}
	return last
}

// awaitJob returns the CronJob's nth Job, counting from 1, as it was created.
func (c *subject) awaitJob(nth int) *batchv1.Job {
	c.t.Helper()
	return c.await(slices.Repeat([]step{createdAnyJob()}, nth)...).job
}

func (c *subject) awaitWarning(reason, text string) {
	c.t.Helper()
	c.allow(warning(reason, text))
	c.await(warning(reason, text))
}

// allow keeps a Warning from failing the case.
func (c *subject) allow(s step) { c.expected = append(c.expected, s) }

func (c *subject) checkWarningsWereExpected() {
	if c.Spec.Schedule == every(beat) {
		// A busy machine can stall for a whole beat.
		c.allow(warning("MissSchedule", string(v1alpha1.ReasonSuperseded)))
	}
	for _, seen := range c.changes() {
		if seen.event != nil && seen.event.Type == corev1.EventTypeWarning &&
			!slices.ContainsFunc(c.expected, func(s step) bool { return s.matches(seen) }) {
			c.t.Errorf("unexpected: %s", seen)
		}
	}
}

func (c *subject) checkCount(s step, want int) {
	c.t.Helper()
	if got := len(c.matching(s)); got != want {
		c.t.Errorf("%s: saw %s %d times, want %d", c.Name, s.what, got, want)
	}
}

// checkOnlyJobIsFor waits for the slot's Job and its record, and for any other Job to show itself.
func (c *subject) checkOnlyJobIsFor(slot time.Time) {
	c.t.Helper()
	c.await(createdJobFor(slot), lastSchedule(slot))
	c.in.letControllerAct()
	c.checkCount(createdAnyJob(), 1)
}

func (c *subject) checkNoJobStarts() {
	c.t.Helper()
	c.in.letControllerAct()
	c.checkCount(createdAnyJob(), 0)
}

// checkSlotsAreAccountedFor checks that each slot of an interval, from the
// CronJob's creation up to the given one, has a Job or a miss, and not both.
func (c *subject) checkSlotsAreAccountedFor(interval time.Duration, through time.Time) {
	c.t.Helper()
	c.await(ledgerWith("slots up to "+through.String(), func(l v1alpha1.Ledger) bool { return !l.LatestSlot.Before(through) }))
	for slot := c.CreationTimestamp.Add(interval); !slot.After(through); slot = slot.Add(interval) {
		miss := ledgerWith("a miss", func(l v1alpha1.Ledger) bool {
			return slices.ContainsFunc(l.Misses, func(m v1alpha1.Miss) bool { return !slot.Before(m.First) && !slot.After(m.Last) })
		})
		if len(c.matching(miss)) > 0 {
			c.checkCount(createdJobFor(slot), 0)
		} else {
			c.await(createdJobFor(slot))
		}
	}
}

func (c *subject) get() *batchv1.CronJob {
	c.t.Helper()
	return c.in.Get(c.Name)
}

// update sends the whole object, as `kubectl replace` does.
func (c *subject) update(edit func(*batchv1.CronJob)) {
	c.t.Helper()
	check.NoError(c.t, retry.RetryOnConflict(wait.Backoff{Steps: 50, Duration: 100 * time.Millisecond}, func() error {
		current := c.get()
		edit(current)
		_, err := c.in.CronJobs().Update(c.t.Context(), current, metav1.UpdateOptions{})
		return err
	}))
}

func (c *subject) patch(mergePatch string) {
	c.t.Helper()
	c.in.Patch(c.Name, mergePatch)
}

// touch makes the controller look again, and changes nothing that matters.
func (c *subject) touch() {
	c.t.Helper()
	c.patch(fmt.Sprintf(`{"metadata":{"labels":{"touched":"%d"}}}`, time.Now().UnixNano()))
}

func (c *subject) setSchedule(schedule string) {
	c.t.Helper()
	c.patch(fmt.Sprintf(`{"spec":{"schedule":%q}}`, schedule))
}

func (c *subject) setLastSchedule(t time.Time) {
	c.t.Helper()
	c.in.SetLastSchedule(c.Name, t)
}
