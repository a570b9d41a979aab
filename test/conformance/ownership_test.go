package conformance

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

func TestATakenNameCostsOneSlot(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		slot := harness.ThisSecond()
		b := cronJob().every(time.Minute)
		stranger := n.createJob(job(harness.JobName(b.Name, slot)))
		c := n.create(b)
		c.setLastSchedule(slot.Add(-time.Minute))

		c.awaitWarning("MissSchedule", string(v1alpha1.ReasonNameTaken))
		c.await(missed(v1alpha1.ReasonNameTaken, 1, slot), createdJobFor(slot.Add(time.Minute)))
		c.checkCount(warning("MissSchedule", ""), 1)
		c.checkCount(listsAsActive(stranger), 0)
		c.checkCount(lastSchedule(slot), 0)
		n.checkJobIsKept(stranger)
	})
}

func TestAJobOfAnotherKindOfOwnerIsLeftAlone(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		c := n.create(cronJob().keeps(0, 0))
		namesake, err := n.Plane.Client.CoreV1().ConfigMaps(n.Namespace).Create(t.Context(),
			&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: c.Name}}, metav1.CreateOptions{})
		check.NoError(t, err)
		foreign := n.createJob(job("foreign").controlledBy(metav1.NewControllerRef(namesake, corev1.SchemeGroupVersion.WithKind("ConfigMap"))))
		n.endJob(foreign, kubelet.Succeed)

		// Pruning a Job that ended later shows that the controller has seen both.
		own := n.createJob(manualJob(c))
		n.endJob(own, kubelet.Fail)
		c.await(deleted(own))
		n.letControllerAct()
		n.checkJobIsKept(foreign)
		if success := c.get().Status.LastSuccessfulTime; success != nil {
			t.Errorf("lastSuccessfulTime is %s, from another owner's Job", success)
		}
	})
}

func TestARestoreFromBackupRunsNoPastSlotAndLeavesOldJobsAlone(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		original := n.createOwing(slot, cronJob())
		old := original.awaitJob(1)
		n.endJob(old, kubelet.Succeed)
		backup := original.await(lastSuccess(original.await(ended(old)).job)).cronJob
		check.NoError(t, n.CronJobs().Delete(t.Context(), original.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}))
		check.Eventually(t, "the CronJob to go", func() bool {
			_, err := n.CronJobs().Get(t.Context(), original.Name, metav1.GetOptions{})
			return apierrors.IsNotFound(err)
		})

		b := cronJob().dailyAt(slot).keeps(0, 0)
		b.Annotations = backup.Annotations
		restored := n.create(b)
		restored.allow(warning("LedgerRebuilt", ""))
		restored.await(nextRun(slot.Add(day)))
		time.Sleep(pruneDelay)
		restored.checkNoJobStarts()
		n.checkJobIsKept(old)
		if status := restored.get().Status; status.LastScheduleTime != nil || status.LastSuccessfulTime != nil {
			t.Errorf("the restored CronJob took on the old Job: %+v", status)
		}
	})
}
