package syncer

import (
	"fmt"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAStandbyDoesNotHoardSuccessesThatTheBuiltInControllerMissed(t *testing.T) {
	r := newRig(t)
	config := r.Config
	config.Scope.Alongside = true
	standby := New(config)
	standby.CronJobChanged(nil, NewCronJob(r.cronJob))
	for i := range 50 {
		r.pass(time.Minute)
		job, err := r.server.AddJob(&batchv1.Job{ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: fmt.Sprint("report-", i),
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(r.cronJob, batchv1.SchemeGroupVersion.WithKind("CronJob"))},
		}})
		if err != nil {
			t.Fatal(err)
		}
		standby.JobDeleted(NewJob(r.server.EndJob(job, batchv1.JobComplete)))
		standby.CronJobChanged(nil, NewCronJob(r.server.EditCronJob(r.cronJob, func(*batchv1.CronJob) {})))
	}
	if snap, _ := standby.table.snapshot(standby.Keys()[0]); len(snap.jobs) != 1 || snap.jobs[0].Name != "report-49" {
		t.Errorf("it keeps %+v, and needs only the latest", snap.jobs)
	}
}
