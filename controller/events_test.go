package controller_test

import (
	"context"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/punctual-cron/punctual/internal/testing/model"
)

// warningCounts sums the counts of the Events of one reason, and gives the last one's message.
func (w *world) warningCounts(reason string) (objects, total int, message string) {
	for _, event := range w.Events() {
		if event.Type == corev1.EventTypeWarning && event.Reason == reason {
			objects, total, message = objects+1, total+int(event.Count), event.Message
		}
	}
	return objects, total, message
}

func TestRepeatedWarningsRaiseOneEventsCountOnceAMinute(t *testing.T) {
	eachDriver(t, watching, func(w *world) {
		w.add("@every 10s")
		w.intercept("create jobs", refuse)
		r := w.run()
		w.until(5*minute + 5*second)
		requests := w.takeRequests()
		equal(w, "Warnings", w.warnings(), "FailedCreate MissSchedule")
		within(w, "patches", count(requests, "patch events"), 6, 10)

		r.stop()
		_, refusals, message := w.warningCounts("FailedCreate")
		_, misses, _ := w.warningCounts("MissSchedule")
		equal(w, "refusals", refusals, 30)
		equal(w, "misses", misses, 29)
		equal(w, "the message names the latest Job", strings.Contains(message, "report-946685100"), true)
	})
}

func TestWithoutTheRightToPatchEventsRepeatsAreStillLimited(t *testing.T) {
	eachDriver(t, watching, func(w *world) {
		w.add("@every 10s")
		w.intercept("", func(_ context.Context, request model.Request) error {
			if request.Action == "create jobs" || request.Action == "patch events" {
				return errQuota
			}
			return nil
		})
		w.run()
		w.until(5*minute + 5*second)
		objects, _, _ := w.warningCounts("FailedCreate")
		equal(w, "Events", objects, 5)
	})
}

func TestAnUnfinishedJobThatLostItsOwnerIsNamedInAWarning(t *testing.T) {
	eachDriver(t, all, func(w *world) {
		old := w.add(everyMinute, forbid)
		w.run()
		w.until(minute + 15*second)
		orphan := w.EditJob(w.onlyJob(), func(job *batchv1.Job) { job.OwnerReferences = nil })
		w.RemoveCronJob(old)
		w.add(everyMinute, forbid)
		w.until(2*minute + 15*second)
		_, warnings, message := w.warningCounts("OrphanedJob")
		equal(w, "Jobs", len(w.Jobs()), 2)
		equal(w, "Warnings", warnings, 1)
		equal(w, "the Warning names the orphan", strings.Contains(message, orphan.Name), true)

		for _, job := range w.Jobs() {
			w.EndJob(job, batchv1.JobComplete)
		}
		w.until(5 * minute)
		_, warnings, _ = w.warningCounts("OrphanedJob")
		equal(w, "Warnings once it has ended", warnings, 1)
	})
}
