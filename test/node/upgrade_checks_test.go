package node

import (
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/recorder"
)

// upgrade is a nodeCase whose every Job is recorded, even one that is deleted at once.
type upgrade struct {
	*nodeCase
	mode     string
	recorder *recorder.Recorder
	// intervals has the CronJobs that must run every slot.
	intervals map[string]time.Duration
	frozenAt  time.Time
}

func newUpgrade(s *nodeCase, mode string) *upgrade {
	r, err := recorder.Start(s.Plane.EtcdURL, func(*batchv1.Job) {})
	check.NoError(s, err)
	s.Cleanup(r.Stop)
	return &upgrade{nodeCase: s, mode: mode, recorder: r, intervals: map[string]time.Duration{}}
}

func (u *upgrade) runEvery(name string, interval time.Duration, takenOver bool) {
	u.createCronJob(name, "@every "+interval.String(), takenOver)
	u.intervals[name] = interval
}

// slots returns the slot of each Job that either controller ever made for a CronJob, oldest first.
func (u *upgrade) slots(cronJob string) (slots []time.Time) {
	for _, run := range u.recorder.Runs() {
		if run.CronJob == cronJob {
			slots = append(slots, run.Slot)
		}
	}
	slices.SortFunc(slots, time.Time.Compare)
	return slots
}

// awaitEverySlot checks that each slot has exactly one Job, from the first up to one that is now in the future.
func (u *upgrade) awaitEverySlot() {
	u.Helper()
	now := time.Now()
	for name, interval := range u.intervals {
		var slots []time.Time
		check.Eventually(u, name+" to start a new slot", func() bool {
			slots = u.slots(name)
			return len(slots) > 0 && slots[len(slots)-1].After(now)
		})
		previous := u.Get(name).CreationTimestamp.Time
		for _, slot := range slots {
			if slot.Sub(previous) != interval {
				u.Errorf("%s runs every %s, and has a Job for %s after %s", name, interval, slot, previous)
			}
			previous = slot
		}
		if theirs := u.jobs(name, byBuiltIn); len(theirs) > 0 {
			u.Errorf("the built-in controller made %s", theirs[0].Name)
		}
		u.Logf("%s has %d Jobs", name, len(slots))
	}
}

// wantStillFrozen needs a slot to have passed since the freeze.
func (u *upgrade) wantStillFrozen(cronJob string) {
	u.Helper()
	if slots := u.slots(cronJob); slots[len(slots)-1].After(u.frozenAt) {
		u.Errorf("%s was frozen at %s, and ran for %s", cronJob, u.frozenAt, slots[len(slots)-1])
	}
}

// stored is what a change of version must keep.
type stored struct {
	// rules are the policies, cluster policies and freezes.
	rules   []string
	ledgers map[string]v1alpha1.Ledger
	// runs has the failures in the history of stopped, which starts no more Jobs.
	runs string
}

func (u *upgrade) stored() stored {
	rules := u.do(`kubectl -n team get cronjobpolicies,clustercronjobpolicies,cronjobfreezes -o jsonpath={.items[*]['metadata.uid','metadata.generation','spec']}`)
	check.Contains(u, rules, `"scheduledTimeEnv":"SLOT"`, `"timeout":"1h"`, "New disks")
	all := stored{rules: strings.Fields(rules), ledgers: map[string]v1alpha1.Ledger{}}
	check.Eventually(u, "the failure of stopped to be in its history", func() bool {
		all.runs = u.do("kubectl -n team get cronjobhistory stopped --ignore-not-found -o jsonpath={.runs[?(@.outcome=='Failed')]}")
		return all.runs != ""
	})
	for _, name := range strings.Fields(u.do("kubectl -n team get cronjobs -o jsonpath={.items[*].metadata.name}")) {
		check.Eventually(u, "the ledger of "+name, func() bool { return u.Ledger(name).UID != "" })
		all.ledgers[name] = u.Ledger(name)
	}
	return all
}

func (u *upgrade) wantWhole(before stored) {
	u.Helper()
	after := u.stored()
	if diff := cmp.Diff(before.rules, after.rules); diff != "" {
		u.Errorf("the policies or freezes changed (-before +after):\n%s", diff)
	}
	if !strings.HasPrefix(after.runs, before.runs) {
		u.Errorf("the failures in the history of stopped went from %s to %s", before.runs, after.runs)
	}
	lasting := func(l v1alpha1.Ledger) v1alpha1.Ledger {
		return v1alpha1.Ledger{
			UID: l.UID, Schedule: l.Schedule, TimeZone: l.TimeZone, Calendar: l.Calendar, Since: l.Since,
			Misses: l.Misses, LastFailure: l.LastFailure, FailuresInARow: l.FailuresInARow, Excused: l.Excused,
		}
	}
	for name, was := range before.ledgers {
		is := after.ledgers[name]
		if diff := cmp.Diff(lasting(was), lasting(is)); diff != "" {
			u.Errorf("the ledger of %s changed (-before +after):\n%s", name, diff)
		}
		if is.Revision < was.Revision || is.LatestSlot.Before(was.LatestSlot) {
			u.Errorf("the ledger of %s went back from %+v to %+v", name, was, is)
		}
	}
	if was, is := before.ledgers["stopped"], after.ledgers["stopped"]; is.Hold.Reason != was.Hold.Reason || !is.LatestSlot.Equal(was.LatestSlot) {
		u.Errorf("the CronJob that was stopped after a failure went from %+v to %+v", was, is)
	}
	if rebuilt := u.do("kubectl -n team get events --field-selector reason=LedgerRebuilt -o jsonpath={..message}"); rebuilt != "" {
		u.Errorf("a ledger was rebuilt: %s", rebuilt)
	}
}
