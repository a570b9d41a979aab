package conformance

import (
	"fmt"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

func TestARunningControllerPutsAWipedLedgerBack(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		c := n.createOwing(slot, cronJob().deadline(60))
		miss := missed(v1alpha1.ReasonDeadlineExceeded, 1, slot)
		c.await(miss)
		c.awaitWarning("MissSchedule", "")

		// With no deadline, only the ledger says that the slot is not owed.
		c.update(func(replaced *batchv1.CronJob) {
			replaced.Annotations, replaced.Spec.StartingDeadlineSeconds = nil, nil
		})
		c.await(miss, cronJobWith("no annotations", func(c *batchv1.CronJob) bool { return len(c.Annotations) == 0 }), miss)
		c.checkNoJobStarts()
		c.checkCount(warning("MissSchedule", ""), 1)
	})
}

func TestALedgerLostInAnOutageIsRebuiltAndNoSlotRunsTwice(t *testing.T) {
	withOutages(t, func(_ *testing.T, n *namespace, ctl *controller) {
		slot := harness.MinutesAgo(10)
		wiped, garbled := n.createOwing(slot, cronJob().named("wiped")), n.createOwing(slot, cronJob().named("garbled"))
		both := []*subject{wiped, garbled}
		ctl.start()
		for _, c := range both {
			c.await(lastSchedule(slot))
		}

		ctl.stop()
		wiped.update(func(replaced *batchv1.CronJob) { replaced.Annotations = nil })
		garbled.patch(fmt.Sprintf(`{"metadata":{"annotations":{%q:"{"}}}`, v1alpha1.LedgerAnnotation))
		for _, c := range both {
			n.deleteJob(c.awaitJob(1))
		}
		ctl.start()
		garbled.awaitWarning("LedgerRebuilt", "")
		for _, c := range both {
			c.await(deleted(c.awaitJob(1)), nextRun(slot.Add(day)))
		}
		n.letControllerAct()
		for _, c := range both {
			c.checkCount(createdAnyJob(), 1)
		}
	})
}

func TestANewImageInAnOutageDoesNotCostTheFirstSlot(t *testing.T) {
	withOutages(t, func(_ *testing.T, n *namespace, ctl *controller) {
		ctl.start()
		c := n.create(cronJob().every(3 * beat))
		c.await(hasLedger())
		ctl.stop()
		slot := c.CreationTimestamp.Add(3 * beat)
		time.Sleep(time.Until(slot.Add(time.Second)))
		c.update(func(edited *batchv1.CronJob) {
			edited.Spec.JobTemplate.Spec.Template.Spec.Containers[0].Image += "-next"
		})
		ctl.start()
		c.await(createdJobFor(slot))
	})
}

func TestACronJobRunsThoughAnOperatorRecreatesItWheneverItIsAnnotated(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		wanted := cronJob().every(3 * beat)
		for range 2 {
			c := n.create(wanted)
			c.await(hasLedger())
			check.NoError(t, n.CronJobs().Delete(t.Context(), c.Name, metav1.DeleteOptions{}))
		}
		c := n.create(wanted)
		job, ledger := c.await(createdAnyJob()), c.await(cronJobWith("an annotation", func(c *batchv1.CronJob) bool { return len(c.Annotations) > 0 }))
		if ledger.version < job.version {
			t.Errorf("before the first Job came %s", ledger)
		}
	})
}
