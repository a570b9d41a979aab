package observer

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan"
)

const (
	firstReminder  = time.Hour
	laterReminders = 6 * time.Hour
	// These are the limits of the schema.
	maxTold  = 100
	maxHeard = 32
)

// series has the rules of a v1alpha1.Series. They make no request, and take the time as an argument.
type series v1alpha1.Series

// news is something to tell.
type news struct {
	when   v1alpha1.When
	run    v1alpha1.Run
	hasLog bool
}

// cause is the same for two pieces of news about one problem. It leaves out the
// message, the index and the Pod, which can differ at each run of the same fault.
func (n *news) cause() string {
	c := &n.run.Cause
	return fmt.Sprintf("%s/%s/%s/%d", n.when, c.Reason, c.Container, c.ExitCode)
}

// occasion is the same for as long as one Job is stuck in one way, or one stop lasts.
func (n *news) occasion() string {
	if n.when == v1alpha1.WhenStuck {
		return fmt.Sprintf("Job/%s/%t", n.run.ID, n.run.Cause.Reason == v1alpha1.CausePodNotStopping)
	}
	return n.cause()
}

// note enters trouble that began at one time, and was known at another.
func (s *series) note(began, known time.Time) {
	s.Since.Time, s.Latest.Time = plan.Earliest(s.Since.Time, began), plan.Latest(s.Latest.Time, known)
}

// toldOf is nil for a receiver that has heard nothing of the series.
func (s *series) toldOf(receiver string) *v1alpha1.Told {
	if i := slices.IndexFunc(s.Told, func(t v1alpha1.Told) bool { return t.Receiver == receiver }); i >= 0 {
		return &s.Told[i]
	}
	return nil
}

func (s *series) enter(receiver string) *v1alpha1.Told {
	if s.toldOf(receiver) == nil {
		s.Told = append(s.Told, v1alpha1.Told{Receiver: receiver})
	}
	return s.toldOf(receiver)
}

func (s *series) hasHeard(receiver, key string) bool {
	told := s.toldOf(receiver)
	return told != nil && slices.Contains(told.Heard, key)
}

// hear enters news for a receiver, and reports whether it knew of the cause.
func (s *series) hear(receiver string, n *news, now time.Time) (isRepeat bool) {
	isRepeat = s.hasHeard(receiver, n.cause())
	// The slots that a stop cost are counted when it ends, which is no new problem.
	stop := news{when: v1alpha1.WhenStopped, run: n.run}
	if n.when == v1alpha1.WhenMissed && s.hasHeard(receiver, stop.cause()) {
		return true
	}
	told := s.enter(receiver)
	for _, key := range []string{n.occasion(), n.cause()} {
		told.Heard = append(slices.DeleteFunc(told.Heard, func(other string) bool { return other == key }), key)
	}
	told.Heard = told.Heard[max(0, len(told.Heard)-maxHeard):]
	switch {
	case !isRepeat:
		told.RemindAt, told.Withheld = metav1.NewTime(plan.Latest(told.RemindAt.Time, now.Add(firstReminder))), v1alpha1.Run{}
	case n.run.Outcome != "":
		told.Withheld = n.run
		told.Withheld.Cause.Message, told.Withheld.Log = "", ""
	}
	return isRepeat
}

// forget makes news again of the causes that pass a test, and reports whether there were any.
func (s *series) forget(test func(key string) bool) (changed bool) {
	for i := range s.Told {
		told := &s.Told[i]
		count := len(told.Heard)
		told.Heard = slices.DeleteFunc(told.Heard, test)
		changed = changed || len(told.Heard) < count
	}
	return changed
}

// reminder returns what a receiver should be reminded of, and when. That is zero unless
// trouble still stands or has happened again: one failure of a monthly Job is one message.
func (s *series) reminder(receiver string, standing []news, now time.Time) (_ news, due time.Time) {
	told := s.toldOf(receiver)
	if told == nil {
		return news{}, time.Time{}
	}
	if due = told.RemindAt.Time; due.Sub(now) > laterReminders {
		due = now // the clock has stepped back
	}
	for _, n := range standing {
		if slices.Contains(told.Heard, n.occasion()) {
			return n, due
		}
	}
	if when := whenOf[told.Withheld.Outcome]; when == v1alpha1.WhenFailed || when == v1alpha1.WhenMissed {
		return news{when: when, run: told.Withheld}, due
	}
	return news{}, time.Time{}
}

func (s *series) reminded(receiver string, now time.Time) {
	told := s.enter(receiver)
	told.RemindAt, told.Withheld = metav1.NewTime(now.Add(laterReminders)), v1alpha1.Run{}
}

// after returns a stored series, followed by one that began while the history could not be read. Either may be nil.
func (s *series) after(stored *v1alpha1.Series) *series {
	earlier := (*series)(stored.DeepCopy())
	switch {
	case earlier == nil:
		return s
	case s == nil:
		return earlier
	}
	s.note(earlier.Since.Time, earlier.Latest.Time)
	s.LastMiss.Time = plan.Latest(s.LastMiss.Time, earlier.LastMiss.Time)
	s.Failed, s.Missed, s.InARow = s.Failed+earlier.Failed, s.Missed+earlier.Missed, max(s.InARow, earlier.InARow)
	for _, told := range earlier.Told {
		if s.toldOf(told.Receiver) == nil {
			s.Told = append(s.Told, told)
		}
	}
	return s
}

// stored returns a copy for the history.
func (s *series) stored() *v1alpha1.Series {
	stored := (*v1alpha1.Series)(s).DeepCopy()
	if stored != nil {
		stored.Told = stored.Told[:min(len(stored.Told), maxTold)]
	}
	return stored
}
