package conformance

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/util/retry"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

func TestUpdatesAndPatchesOfALiveCronJobReachItsNextJobs(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		const image = "example.invalid/report:2"
		hasImage := func(spec *batchv1.JobSpec) bool { return spec.Template.Spec.Containers[0].Image == image }
		updated := createdAJob("with the new image", func(job *batchv1.Job) bool { return hasImage(&job.Spec) })
		patched := createdAJob("with the new label", func(job *batchv1.Job) bool { return job.Labels["team"] == "billing" })

		c := n.create(cronJob().every(beat))
		first := c.awaitJob(1)
		c.update(func(c *batchv1.CronJob) { c.Spec.JobTemplate.Spec.Template.Spec.Containers[0].Image = image })
		c.await(updated)
		c.patch(`{"metadata":{"annotations":{"owner":"billing"}},"spec":{"jobTemplate":{"metadata":{"labels":{"team":"billing"}}}}}`)
		last := c.await(
			created(first),
			cronJobWith("the new image", func(c *batchv1.CronJob) bool { return hasImage(&c.Spec.JobTemplate.Spec) }),
			updated,
			cronJobWith("the new annotation", func(c *batchv1.CronJob) bool { return c.Annotations["owner"] == "billing" }),
			patched,
		).job

		c.checkSlotsAreAccountedFor(beat, harness.SlotOf(last))
		after := c.await(listsAsActive(last))
		if !listsAsActive(first).matches(after) {
			t.Errorf("the Job from before the changes is no longer followed: %s", after)
		}
		if after.cronJob.Annotations["owner"] != "billing" || after.cronJob.Generation != 3 {
			t.Errorf("the controller changed more than status and ledger: %+v", after.cronJob.ObjectMeta)
		}
	})
}

func TestAWrongStatusIsCorrected(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		c := n.createOwing(slot, cronJob())
		run := c.awaitJob(1)
		c.await(active(run))

		ghost := job("ghost").Job
		check.NoError(t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			current := c.get()
			current.Status = batchv1.CronJobStatus{Active: []corev1.ObjectReference{{Kind: "Job", Namespace: n.Namespace, Name: ghost.Name, UID: "gone"}}}
			_, err := n.CronJobs().UpdateStatus(t.Context(), current, metav1.UpdateOptions{})
			return err
		}))
		c.await(active(ghost), active(run), normal("MissingJob", ghost.Name))
		c.await(active(ghost), lastSchedule(slot))
		c.checkOnlyJobIsFor(slot)
	})
}

func TestDeleteCollectionEndsOnlyTheSelectedCronJobs(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		kept := n.create(cronJob().named("kept").every(beat))
		doomed := []*subject{n.create(cronJob().named("one").every(beat)), n.create(cronJob().named("two").every(beat))}
		for _, c := range doomed {
			c.patch(`{"metadata":{"labels":{"doomed":"true"}}}`)
			c.await(createdAnyJob())
		}

		check.NoError(t, n.CronJobs().DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: "doomed"}))
		for _, c := range doomed {
			gone := step{"the CronJob's deletion", func(seen change) bool { return seen.cronJob != nil && seen.verb == watch.Deleted }}
			c.await(gone, deleted(c.awaitJob(1)))
		}
		n.letControllerAct()
		noticed := time.Now()
		kept.await(createdJobAfter(noticed))
		n.letControllerAct()
		for _, c := range doomed {
			c.checkCount(createdJobAfter(noticed), 0)
		}
	})
}
