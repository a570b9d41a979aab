// Package notify delivers notifications to the operator's receivers.
//
// A receiver's URL is a secret. No error or log line here quotes the receivers
// file, a reply, or an error from the network, since each of them can hold it.
package notify

import (
	"cmp"
	"fmt"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/history"
	"github.com/punctual-cron/punctual/internal/plan"
)

// Message is one notification for one receiver.
type Message struct {
	// ID is the same each time that this notification is sent, by any leader.
	ID                 string
	When               v1alpha1.When
	Namespace, CronJob string
	// Run and Omitted are as in v1alpha1.Unsent. A tenant can choose all of the run's text.
	Run     v1alpha1.Run
	Omitted int64
}

// WhenOmitted is for a message that stands for those which there was no room for.
const WhenOmitted v1alpha1.When = "Omitted"

// NewMessage returns a CronJob's notification as a message.
func NewMessage(namespace, cronJob string, unsent v1alpha1.Unsent) Message {
	return Message{
		ID: unsent.ID, When: cmp.Or(unsent.When, WhenOmitted), Namespace: namespace, CronJob: cronJob, Run: unsent.Run, Omitted: unsent.Omitted,
	}
}

// bounded cuts each text to its limit in the history's schema.
func (m Message) bounded() Message {
	m.ID, m.When, m.Run = plan.Shorten(m.ID, 128), v1alpha1.When(plan.Shorten(string(m.When), 32)), history.Bounded(m.Run)
	return m
}

func (m *Message) name() string { return m.Namespace + "/" + m.CronJob }

// verbs has every When that this release knows.
var verbs = map[v1alpha1.When]string{
	v1alpha1.WhenStarted:         "started",
	v1alpha1.WhenSucceeded:       "succeeded",
	v1alpha1.WhenFailed:          "failed",
	v1alpha1.WhenMissed:          "missed a run",
	v1alpha1.WhenNoRecentSuccess: "had no recent success",
	v1alpha1.WhenRecovered:       "recovered",
	WhenOmitted:                  "had more news than could be kept",
}

func (m *Message) verb() string { return cmp.Or(verbs[m.When], "had news") }

// headline has only names that the API server has validated.
func (m *Message) headline() string { return "CronJob " + m.name() + " " + m.verb() }

// detail says what happened and why. It ends with the cause, which may have a container's own words.
func (m *Message) detail() string {
	run := &m.Run
	job := "Job " + run.Job
	if run.Manual {
		job = "Manual " + job
	}
	start, end := stamp(run.Start.Time), stamp(run.End.Time)
	switch m.When {
	case v1alpha1.WhenStarted:
		return fmt.Sprintf("%s started at %s.", job, start)
	case v1alpha1.WhenSucceeded, v1alpha1.WhenRecovered:
		if run.Job == "" {
			return fmt.Sprintf("A Job succeeded at %s.", end)
		}
		return fmt.Sprintf("%s succeeded at %s, after %s.", job, end, run.Duration())
	case v1alpha1.WhenFailed:
		return fmt.Sprintf("%s failed at %s, after %s.\nCause: %s", job, end, run.Duration(), plan.DescribeCause(run.Cause))
	case v1alpha1.WhenMissed:
		slots := "The slot at " + end
		if run.Missed > 1 {
			slots = fmt.Sprintf("%d slots, from %s to %s,", run.Missed, stamp(run.Slot.Time), end)
		}
		return fmt.Sprintf("%s got no Job.\nCause: %s", slots, plan.DescribeCause(run.Cause))
	case v1alpha1.WhenNoRecentSuccess:
		return fmt.Sprintf("No Job has succeeded since %s. The policy expected one by %s.", start, end)
	case WhenOmitted:
		return fmt.Sprintf("%d notifications from %s to %s were left out, because too many were waiting.", m.Omitted, start, end)
	default:
		return fmt.Sprintf("Its history has a notification of the kind %q, which this release does not know.", m.When)
	}
}

// command is what the reader should run next.
func (m *Message) command() string {
	target := m.CronJob + " -n " + m.Namespace
	switch m.When {
	case v1alpha1.WhenFailed:
		if m.Run.Cause.Reason == v1alpha1.CauseExitCode || m.Run.Cause.Reason == v1alpha1.CauseOOMKilled {
			return "kubectl punctual logs " + target + " --failed"
		}
	case v1alpha1.WhenSucceeded, v1alpha1.WhenRecovered, WhenOmitted:
		return "kubectl punctual history " + target
	}
	return "kubectl punctual why " + target
}

func stamp(t time.Time) string { return plan.Stamp(t.UTC()) }
