package conformance

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

func TestAJobFromADashboardCountsAndIsPruned(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		c := n.create(cronJob().keeps(0, 0))
		made := n.createJob(job("from-a-dashboard").controlledBy(&metav1.OwnerReference{APIVersion: "batch/v1", Kind: "CronJob", Name: c.Name, UID: c.UID}))
		c.await(listsAsActive(made))
		n.endJob(made, kubelet.Succeed)
		c.await(lastSuccess(c.await(ended(made)).job), deleted(made))
	})
}

func TestAJobFromK9sIsManual(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		n.govern("manualJobs: Ignore")
		slot := harness.MinutesAgo(10)
		c := n.create(cronJob().dailyAt(slot).concurrency(batchv1.ForbidConcurrent))
		c.await(listsAsActive(n.createJob(job(c.Name + "-manual-x7k").of(c))))
		c.setLastSchedule(slot.Add(-day))
		c.await(createdJobFor(slot))
	})
}

func TestAStartBesideAnOrphanedJobNamesIt(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		earlier := slot.Add(-day)
		orphan := n.createJob(job(harness.JobName("report", earlier)).annotated(batchv1.CronJobScheduledTimestampAnnotation, earlier.Format(time.RFC3339)))
		n.letControllerAct()
		c := n.createOwing(slot, cronJob().concurrency(batchv1.ForbidConcurrent))
		c.await(createdJobFor(slot))
		c.awaitWarning("OrphanedJob", orphan.Name)
		n.checkJobIsKept(orphan)
	})
}
