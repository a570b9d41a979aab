package chaos

import (
	"net/http"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/testing/invariant"
	"github.com/punctual-cron/punctual/schedule"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/proxy"
)

const (
	lag     = 3 * time.Second
	transit = 2 * time.Second
	// lockTime is how long Punctual keeps a Job, whatever the history limit.
	lockTime = 6 * time.Second
	silence  = 3 * time.Second
)

// reaction is how soon a slot must start with no fault active. The short form
// runs five control planes at once, and so only wants that to be before the next slot.
func reaction() time.Duration { return size(8*time.Second, 4*time.Second) }

// finish is called once the faults have stopped. It checks the whole history, and logs the figures.
func (s *scenario) finish() invariant.Report {
	s.Helper()
	s.awaitSettled()
	s.mark(invariant.FaultsEnded)
	// This is long enough for a slot of the shortest interval to be judged.
	time.Sleep(schedule.MinInterval + 2*reaction())
	s.mark(invariant.FaultsBegan) // suspending everything at once may hold up a start
	s.suspendAll()
	runs := s.recorder.Runs()
	if len(runs) == 0 {
		s.Fatal("nothing ran")
	}
	time.Sleep(time.Until(runs[len(runs)-1].Stored.Add(max(lockTime, lag))))
	s.awaitSettled()
	s.mark(invariant.Quiet)
	s.awaitSilence()
	s.mark(invariant.Settled)

	report := invariant.Check(s.history())
	doubles := 0
	for _, violation := range report.Violations {
		if violation.Rule == invariant.RuleOnce {
			doubles++
		}
	}
	s.Logf("FIGURES %s: %d slots, %d runs, %d misses, %d doubles, %d had to start; %s",
		s.Name(), report.Runs+report.Misses, report.Runs, report.Misses, doubles, report.MustStart, strings.Join(s.figures, "; "))
	s.reject(report.Violations)
	for excuse, excused := range report.Excused {
		s.Logf("%d excused as %s, such as %s", len(excused), excuse, excused[0])
		if !slices.Contains(s.excuses, excuse) {
			s.Errorf("nothing in this test calls for the excuse %s", excuse)
		}
	}
	return report
}

// awaitSettled looks for a moment at which the Settled mark holds. No moment can be
// named beforehand, since new slots keep coming and status trails each of them.
func (s *scenario) awaitSettled() {
	s.Helper()
	for began := time.Now(); ; time.Sleep(300 * time.Millisecond) {
		asked := time.Now()
		history := s.history()
		history.Changes = append(history.Changes, invariant.Change{Kind: invariant.Settled, Time: asked})
		violations := invariant.Check(history).Violations
		forGood := slices.ContainsFunc(violations, func(v invariant.Violation) bool { return v.At < len(history.Changes)-1 })
		if len(violations) == 0 {
			return
		}
		if forGood || time.Since(began) > check.Patience {
			s.reject(violations)
			s.FailNow()
		}
	}
}

func (s *scenario) reject(violations []invariant.Violation) {
	s.Helper()
	for _, violation := range violations[:min(len(violations), 10)] {
		s.Errorf("one of %d violations: %.400s", len(violations), violation)
	}
}

// suspendAll returns once Punctual has noted it, after which nothing starts.
func (s *scenario) suspendAll() {
	s.Helper()
	cronJobs := s.Plane.Client.BatchV1().CronJobs(metav1.NamespaceAll)
	all, err := cronJobs.List(s.Context(), metav1.ListOptions{})
	check.NoError(s, err)
	s.inParallel(len(all.Items), func(i int) error {
		return s.patch(all.Items[i].Namespace, all.Items[i].Name, `{"spec":{"suspend":true}}`)
	})
	for _, cronJob := range all.Items {
		check.Eventually(s, "the ledger of "+cronJob.Namespace+"/"+cronJob.Name+" to show the suspension", func() bool {
			ledger, err := v1alpha1.ParseLedger(s.read(cronJob.Namespace, cronJob.Name).Annotations[v1alpha1.LedgerAnnotation])
			return err == nil && (ledger.Hold.Reason == v1alpha1.ReasonSuspended || ledger.Hold.Reason == v1alpha1.ReasonInvalidSchedule)
		})
	}
}

// awaitSilence covers what never reaches the history: events, and writes that fail or change nothing.
func (s *scenario) awaitSilence() {
	s.Helper()
	time.Sleep(silence)
	notLease := func(r proxy.Request) bool { return r.Resource != "leases" }
	check.Eventually(s, "the writes to stop", func() bool {
		return !slices.ContainsFunc(s.replicas, func(r *replica) bool {
			return r.count(proxy.Since(time.Now().Add(-silence)), proxy.Writes, notLease) > 0
		})
	})
}

func (s *scenario) history() invariant.History {
	s.Helper()
	changes, err := s.recorder.Changes(s.Context())
	check.NoError(s, err)
	deleted := sets.New[string]()
	for _, r := range s.replicas {
		for _, request := range r.Requests(mayHaveDeleted) {
			deleted.Insert(request.Namespace + "/" + request.Name)
		}
	}
	for i, change := range changes {
		if change.Kind == invariant.Deleted && change.Job != nil {
			changes[i].Ours = deleted.Has(change.Job.Namespace + "/" + change.Job.Name)
		}
	}
	for _, r := range s.replicas {
		for _, request := range r.Requests(failed) {
			at := slices.IndexFunc(changes, func(c invariant.Change) bool { return c.Time.After(request.Arrived) })
			if at < 0 {
				at = len(changes)
			}
			target := types.NamespacedName{Namespace: request.Namespace, Name: request.Name}
			changes = slices.Insert(changes, at, invariant.Change{Kind: invariant.RequestFailed, Time: request.Arrived, Target: target})
		}
	}
	return invariant.History{Changes: changes, Lag: lag, Transit: transit, Reaction: reaction()}
}

// failed leaves out the conflicts and absences of ordinary work.
func failed(r proxy.Request) bool {
	ordinary := proxy.Succeeded(r) || r.Status == http.StatusNotFound || r.Status == http.StatusConflict
	return r.Namespace != "" && (r.Resource == "jobs" || r.Resource == "cronjobs") && (r.Faulted || !ordinary)
}

func mayHaveDeleted(r proxy.Request) bool {
	return r.Method == http.MethodDelete && r.Resource == "jobs" && r.Status/100 != 4
}
