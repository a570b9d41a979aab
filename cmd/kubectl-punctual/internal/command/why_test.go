package command

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWhyGivesACommandOnlyForAJobThatExists(t *testing.T) {
	cronJob := hourly("report")
	failed := unfinished(cronJob)
	failed.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobFailed, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(noon)}}
	newScene(t, cronJob, failed).run(0, "why report").says("kubectl logs -n shop job/report-1")

	pruned := hourly("report", ledger(`"failuresInARow":1,"lastFailure":{"job":"report-1","time":"2026-06-15T12:01:00Z"}`))
	newScene(t, pruned).run(0, "why report").says("is gone").lacks("kubectl logs")
}

func TestNothingIsOverdueInTheFuture(t *testing.T) {
	s := newScene(t, hourly("report"))
	s.run(0, "why report --at tomorrow_1:20").says("Waiting", "The next Job starts at 2026-06-16 02:00 UTC, in 40m")
	s.run(0, "why report --at tomorrow_1:00").says("Due", "The slot 2026-06-16 01:00 UTC is due")
	s.addPolicy(`{"selector":{},"missedRuns":"RunAll","spread":"1h"}`)
	s.run(0, "why report --at tomorrow_1:00:01").says("Waiting", "The next Job starts at 2026-06-16 01:")
}

func TestWhySaysWhatBecomesOfASlotThatPassedInASuspension(t *testing.T) {
	s := newScene(t, hourly("report", behind, suspended))
	s.run(0, "why report --at today_11:00").says("got no Job, and the CronJob is suspended", "will not start when it is resumed")
	s.run(0, "why report --at today_12:00").says("got no Job", "starts if it is resumed now")
}

func TestWhyDoesNotBlameAManualJobThatIsIgnored(t *testing.T) {
	s := newScene(t, hourly("report", forbid))
	s.run(0, "trigger report")
	s.run(0, "why report").says("In the way")
	s.addPolicy(`{"selector":{},"manualJobs":"Ignore"}`)
	s.run(0, "why report").lacks("In the way")
}
