package command

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/when"
	"github.com/punctual-cron/punctual/controller"
)

const (
	leaseHeld    = "Held"
	leaseFree    = "Free"
	leaseUnknown = "Unknown"
)

type lease struct {
	Name    string `json:"name"`
	State   string `json:"state"`
	Holder  string `json:"holder,omitempty"`
	Summary string `json:"summary"`
}

func leaseOf(seen *evidence, now time.Time) lease {
	l := lease{Name: seen.leaseName, State: leaseFree}
	switch {
	case apierrors.IsNotFound(seen.leaseErr):
		l.Summary = fmt.Sprintf("No controller holds the Lease %s, which does not exist. Either none has run, or it runs without leader election.", l.Name)
		return l
	case seen.leaseErr != nil:
		l.State, l.Summary = leaseUnknown, fmt.Sprintf("Cannot tell whether a controller is running: %v", seen.leaseErr)
		return l
	}
	spec := &seen.lease.Spec
	holder := ptr.Deref(spec.HolderIdentity, "")
	switch {
	case holder == "" || spec.RenewTime == nil:
		l.Summary = fmt.Sprintf("No controller holds the Lease %s, so Punctual starts nothing.", l.Name)
	case now.Sub(spec.RenewTime.Time) > time.Duration(ptr.Deref(spec.LeaseDurationSeconds, 0))*time.Second:
		l.Summary = fmt.Sprintf("No controller holds the Lease %s, so Punctual starts nothing. It was last renewed %s ago.", l.Name, age(spec.RenewTime.Time, now))
	default:
		l.State, l.Holder = leaseHeld, holder
		// The rest of an identity is a UUID.
		host, _, _ := strings.Cut(holder, "_")
		l.Summary = fmt.Sprintf("%s holds the Lease %s.", host, l.Name)
	}
	return l
}

// podSuffix is what the Job controller adds to a Job's name, with the index of an Indexed Job.
var podSuffix = regexp.MustCompile(`^-(\d+-)?[a-z0-9]{5}$`)

// aboutJob also takes the events of a Job's Pods, which say why one cannot be scheduled or pulled.
func aboutJob(job *batchv1.Job) func(*corev1.Event) bool {
	return func(event *corev1.Event) bool {
		about := &event.InvolvedObject
		suffix, named := strings.CutPrefix(about.Name, job.Name)
		return about.UID == job.UID || about.Kind == "Pod" && named && podSuffix.MatchString(suffix)
	}
}

func latestWarning(events []corev1.Event, wanted func(*corev1.Event) bool, now time.Time) (text string) {
	var latest time.Time
	for i := range events {
		event := &events[i]
		seen := event.CreationTimestamp.Time
		if event.Series != nil {
			seen = event.Series.LastObservedTime.Time
		} else if !event.LastTimestamp.IsZero() {
			seen = event.LastTimestamp.Time
		}
		if wanted(event) && !seen.Before(latest) {
			latest, text = seen, fmt.Sprintf("%s, %s ago: %s", event.Reason, age(seen, now), event.Message)
		}
	}
	return text
}

// fate says what became of the last slot up to a past time.
func fate(s *subject, e *controller.Explanation, at time.Time) string {
	slot := lastSlot(e, at)
	if slot.IsZero() {
		return fmt.Sprintf("The schedule has no slot in the year up to %s.", when.Format(at, e.Zone))
	}
	text := "The slot " + when.Format(slot, e.Zone)
	if !slot.Equal(at) {
		text = fmt.Sprintf("The last slot up to %s was %s. It", when.Format(at, e.Zone), when.Format(slot, e.Zone))
	}
	var rerun string
	for _, r := range runsOf(s, e.Zone) {
		if r.Slot.Equal(slot) && !r.Manual {
			return fmt.Sprintf("%s started Job %s (%s).", text, r.Job, r.Outcome)
		} else if r.Slot.Equal(slot) {
			rerun = fmt.Sprintf(" The manual Job %s ran it (%s).", r.Job, r.Outcome)
		}
	}
	return text + " " + fateWithoutJob(s, e, slot) + rerun
}

func fateWithoutJob(s *subject, e *controller.Explanation, slot time.Time) string {
	ledger := &e.Ledger
	for _, miss := range ledger.Misses {
		if !slot.Before(miss.First) && !slot.After(miss.Last) {
			return fmt.Sprintf("was missed (%s).", miss.Reason)
		}
	}
	switch last := s.Status.LastScheduleTime; {
	case last != nil && last.Time.Equal(slot):
		return "started a Job, which has since been deleted."
	case !slot.After(s.CreationTimestamp.Time):
		return "came before the CronJob was created."
	case !slot.After(ledger.Since):
		return "came before the schedule was last changed, and may not have been a slot then."
	case slot.After(ledger.LatestSlot) && (last == nil || slot.After(last.Time)):
		return "has not started yet."
	default:
		return "has no Job now, and is not among the last five misses. Its Job may have been pruned."
	}
}

// lastSlot looks back in doubling steps, so as to pass few slots.
func lastSlot(e *controller.Explanation, at time.Time) (last time.Time) {
	for back := time.Minute; last.IsZero() && back < 2*366*24*time.Hour; back *= 2 {
		for slot := range e.Slots(at.Add(-back), 0) {
			if slot.After(at) {
				break
			}
			last = slot
		}
	}
	return last
}

func age(t, now time.Time) string { return duration.HumanDuration(max(0, now.Sub(t))) }
