package controller_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/testing/model"
)

func TestAJobIsPrunedOnlyOnceItsRecordIsStored(t *testing.T) {
	eachDriver(t, all, func(w *world) {
		w.add("1 0 * * *", noHistory)
		w.run()
		w.intercept("patch", refuse)
		w.until(minute)
		w.EndJob(w.onlyJob(), batchv1.JobComplete)
		w.until(3 * minute)
		equal(w, "Jobs while status cannot be written", len(w.Jobs()), 1)
		w.stopIntercepting()
		w.until(5 * minute)
		equal(w, "Jobs", len(w.Jobs()), 0)
		equal(w, "starts", w.starts(), "1m0s")
		w.settled()
	})
}

func TestAJobHeldByAFinalizerIsDeletedOnce(t *testing.T) {
	eachDriver(t, all, func(w *world) {
		w.lag = 20 * second
		w.add(everyMinute, noHistory)
		first := w.run()
		w.until(minute)
		w.EndJob(w.EditJob(w.onlyJob(), func(job *batchv1.Job) { job.Finalizers = []string{"example.com/hold"} }), batchv1.JobComplete)
		w.until(3 * minute)
		first.stop()
		w.run()
		w.until(5 * minute)
		equal(w, "deletes", count(w.takeRequests(), "delete jobs"), 1)
	})
}

func TestSuccessesThatAreDeletedAtOnceAllReachStatus(t *testing.T) {
	eachDriver(t, watching, func(w *world) {
		for i := range 20 {
			w.add("1 0 * * *", named("default", fmt.Sprint("report", i)))
		}
		w.run()
		w.until(minute + 5*second)
		for _, job := range w.Jobs() {
			w.removeJob(w.EndJob(job, batchv1.JobComplete))
		}
		w.until(minute + 6*second)
		for _, cronJob := range w.CronJobs() {
			equal(w, "lastSuccessfulTime", w.sinceMidnight(cronJob.Status.LastSuccessfulTime), minute+5*second)
		}
		w.settled()
	})
}

func TestJobsThatOnlyLookLikeOursAreLeftAlone(t *testing.T) {
	eachDriver(t, all, func(w *world) {
		w.add("0 9 * * *", noHistory)
		for name, owners := range map[string][]metav1.OwnerReference{
			"report-1": nil,
			"report-2": {{APIVersion: "example.com/v1", Kind: "Backup", Name: "report", UID: "other", Controller: new(true)}},
			"report-3": {{APIVersion: "batch/v1", Kind: "CronJob", Name: "report", UID: "earlier", Controller: new(true)}},
		} {
			job := w.addJob(&batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, OwnerReferences: owners}})
			w.EndJob(job, batchv1.JobComplete)
		}
		w.run()
		w.until(minute)
		equal(w, "Jobs", len(w.Jobs()), 3)
		equal(w, "lastSuccessfulTime", w.status().LastSuccessfulTime, nil)
	})
}

func TestAWipedLedgerIsWrittenBackWithABackOff(t *testing.T) {
	eachDriver(t, all, func(w *world) {
		cronJob := w.add("1,2 0 * * *")
		w.until(2 * minute)
		w.run()
		w.EditCronJob(cronJob, wipeLedger)
		w.until(2*minute + 10*second)
		equal(w, "the misses that came back", len(w.ledger().Misses), 1)

		w.takeRequests()
		for tick := range time.Duration(600) {
			if _, present := w.CronJobs()[0].Annotations[v1alpha1.LedgerAnnotation]; present {
				w.EditCronJob(cronJob, wipeLedger)
			}
			w.until(2*minute + 11*second + tick*second)
		}
		within(w, "writes in ten minutes of wiping", count(w.takeRequests(), "patch cronjobs/status"), 5, 20)
		w.until(15 * minute)
		equal(w, "the misses that came back", len(w.ledger().Misses), 1)
	})
}

func TestNormalEventsAreLimitedButWarningsAreNot(t *testing.T) {
	eachDriver(t, watching, func(w *world) {
		cronJob := w.add("@every 10s")
		w.run()
		w.until(8 * minute)
		within(w, "events for 48 starts", len(w.Events()), 25, 27)
		w.EditCronJob(cronJob, func(c *batchv1.CronJob) { c.Spec.Schedule = "soon" })
		w.until(9 * minute)
		equal(w, "Warnings", w.warnings(), "UnparseableSchedule")
	})
}

func TestReplaceKeepsAJobThatIsTheOnlyProofOfItsSlot(t *testing.T) {
	eachDriver(t, all, func(w *world) {
		w.add(everyMinute, replace)
		first := w.run()
		w.intercept("patch cronjobs", refuse)
		w.until(2*minute + 30*second)
		equal(w, "the Job that is left", w.onlyJob().Name, firstJob)
		first.stop()

		w.stopIntercepting()
		w.run()
		equal(w, "starts", w.starts(), "1m0s 2m30s")
		equal(w, "misses", len(w.ledger().Misses), 0)
		w.settled()
	})
}

func TestConflictsOfTheWriteBeforeAReplacementAreNoRefusal(t *testing.T) {
	eachDriver(t, watching, func(w *world) {
		w.add(everyMinute, replace)
		w.run()
		w.intercept("patch cronjobs", refuse)
		w.until(2*minute - second)
		conflicts := 4
		w.intercept("patch cronjobs", func(context.Context, model.Request) error {
			if conflicts == 0 {
				return nil
			}
			conflicts--
			return apierrors.NewConflict(batchv1.Resource("cronjobs"), "report", errors.New("the object has been modified"))
		})
		w.until(2*minute + 30*second)
		equal(w, "starts", w.starts(), "1m0s 2m0s")
		equal(w, "Warnings", w.warnings(), "FailedRecord")
	})
}

func TestAnEditThatOnlyAStandbySawIsDatedExactly(t *testing.T) {
	eachDriver(t, watching, func(w *world) {
		cronJob := w.add("1 0 * * *")
		first := w.run()
		next := w.standby()
		w.until(2 * minute)
		first.stop()
		w.EditCronJob(cronJob, func(c *batchv1.CronJob) { c.Spec.Schedule = "3 0 * * *" })
		w.until(4 * minute)
		w.EditCronJob(cronJob, forbid)
		w.EndJob(w.onlyJob(), batchv1.JobComplete)
		w.until(5 * minute)
		next.lead()
		equal(w, "starts", w.starts(), "1m0s 5m0s")
		equal(w, "Warnings", w.warnings(), "")
	})
}

func TestANewCronJobGetsItsLedgerOnceAndAtOnce(t *testing.T) {
	for name, with := range map[string]option{
		"plain":          func(*batchv1.CronJob) {},
		"suspended":      func(c *batchv1.CronJob) { c.Spec.Suspend = new(true) },
		"with a Warning": func(c *batchv1.CronJob) { c.Spec.Schedule = "TZ=UTC " + c.Spec.Schedule },
	} {
		t.Run(name, func(t *testing.T) {
			eachDriver(t, all, func(w *world) {
				w.add("5 0 * * *", with)
				first := w.run()
				w.until(2 * minute)
				equal(w, "the ledger's UID", w.ledger().UID, w.CronJobs()[0].UID)
				first.stop()
				w.run()
				w.until(5*minute - second)
				equal(w, "writes", count(w.takeRequests(), "patch cronjobs/status"), 1)
			})
		})
	}
}

func TestJobsThatCannotBeDeletedDoNotKeepTheOthers(t *testing.T) {
	eachDriver(t, all, func(w *world) {
		cronJob := w.add("0 9 * * *", noHistory)
		for i := range 70 {
			w.EndJob(w.addJob(manualJob(cronJob, fmt.Sprintf("job-%02d", i))), batchv1.JobComplete)
		}
		w.intercept("delete jobs", func(_ context.Context, request model.Request) error {
			if request.Name < "job-45" {
				return errQuota
			}
			return nil
		})
		w.run()
		equal(w, "Jobs", len(w.Jobs()), 45)
		w.until(10 * minute)
		within(w, "deletes", count(w.takeRequests(), "delete jobs"), 70, 70+15*20)
		equal(w, "Warnings", w.warnings(), "FailedDelete")
		w.stopIntercepting()
		w.until(12 * minute)
		equal(w, "Jobs at last", len(w.Jobs()), 0)
	})
}
