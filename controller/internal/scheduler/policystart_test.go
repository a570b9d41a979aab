package scheduler_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller/internal/queue"
)

func TestEveryContainerIsGivenItsSlotFirst(t *testing.T) {
	r, other := newPolicyRig(t), corev1.EnvVar{Name: "FILE", Value: "$(SLOT).csv"}
	r.addHourly("report", func(c *batchv1.CronJob) {
		c.Spec.TimeZone = new("Asia/Tokyo")
		c.Spec.JobTemplate.Spec.Template.Spec = corev1.PodSpec{
			InitContainers: []corev1.Container{{Name: "fetch", Env: []corev1.EnvVar{other}}},
			Containers: []corev1.Container{
				{Name: "main", Env: []corev1.EnvVar{other}},
				{Name: "preset", Env: []corev1.EnvVar{other, {Name: "SLOT", Value: "never"}}},
			},
		}
	})
	r.govern("report", v1alpha1.CronJobPolicySpec{ScheduledTimeEnv: "SLOT", MissedRuns: "RunAll"})
	r.sweep(10, 20)
	r.expectJobs("report 18:00", "report 19:00")
	for i, slot := range []string{"2027-01-12T18:00:00+09:00", "2027-01-12T19:00:00+09:00"} {
		pod := r.Jobs()[i].Spec.Template.Spec
		for _, container := range []corev1.Container{pod.InitContainers[0], pod.Containers[0], pod.Containers[1]} {
			if want := []corev1.EnvVar{{Name: "SLOT", Value: slot}, other}; !slices.Equal(container.Env, want) {
				t.Errorf("%s has %v, want %v", container.Name, container.Env, want)
			}
		}
	}
}

func TestTimeoutGoesOnAJobWhoseTemplateHasNoDeadline(t *testing.T) {
	for _, c := range []struct {
		own  *int64
		want int64
	}{{nil, 5400}, {new(int64(60)), 60}, {new(int64(9000)), 9000}} {
		r := newPolicyRig(t)
		r.addHourly("report", func(cronJob *batchv1.CronJob) { cronJob.Spec.JobTemplate.Spec.ActiveDeadlineSeconds = c.own })
		r.govern("report", v1alpha1.CronJobPolicySpec{Timeout: &metav1.Duration{Duration: 90 * time.Minute}})
		r.sweep(9, 0)
		r.expectJobs("report 09:00")
		if got := ptr.Deref(r.Jobs()[0].Spec.ActiveDeadlineSeconds, 0); got != c.want {
			t.Errorf("the deadline is %d, want %d", got, c.want)
		}
	}
}

func TestAfterTerminationDeletesOnceInTheForegroundAndWaits(t *testing.T) {
	r := newPolicyRig(t)
	r.addHourly("report", func(c *batchv1.CronJob) { c.Spec.ConcurrencyPolicy = batchv1.ReplaceConcurrent })
	r.govern("report", v1alpha1.CronJobPolicySpec{Replace: "AfterTermination"})
	r.sweep(9, 0)
	r.sweep(10, 0)
	r.work() // the deletion has not been seen yet
	r.sweep(10, 1)
	r.expectJobs("report 09:00")

	r.EditJob(r.Jobs()[0], func(job *batchv1.Job) { job.Finalizers = nil })
	r.sweep(10, 2)
	r.expectJobs("report 10:00")
	if !slices.Equal(r.deletes, []metav1.DeletionPropagation{metav1.DeletePropagationForeground}) {
		t.Errorf("the deletes were %v", r.deletes)
	}
}

func TestAfterTerminationDoesNotWaitForAJobThatIsGoneAlready(t *testing.T) {
	r := newPolicyRig(t)
	r.addHourly("report", func(c *batchv1.CronJob) { c.Spec.ConcurrencyPolicy = batchv1.ReplaceConcurrent })
	r.govern("report", v1alpha1.CronJobPolicySpec{Replace: "AfterTermination"})
	r.sweep(9, 0)
	r.sweep(9, 59)
	if err := r.RemoveJob(r.Jobs()[0]); err != nil {
		t.Fatal(err)
	}
	r.setClock(10, 0)
	r.work()
	r.expectJobs("report 10:00")
}

func TestABacklogWaitsForItsOwnPriority(t *testing.T) {
	r := newPolicyRig(t)
	key := keyOfObject(r.addHourly("report"))
	r.govern("report", v1alpha1.CronJobPolicySpec{MissedRuns: "RunAll"})
	r.setClock(10, 30)
	r.list()
	if item := r.scheduler.Sync(t.Context(), key, queue.Start).Item; item == nil || item.Priority != queue.Backlog || !item.Since.Equal(r.clock.Now()) {
		t.Errorf("the older slot has the item %+v", item)
	}
	r.expectJobs()
	if item := r.scheduler.Sync(t.Context(), key, queue.Backlog).Item; item == nil || item.Priority != queue.Start {
		t.Errorf("the latest slot has the item %+v", item)
	}
	r.expectJobs("report 09:00")
}

func TestSkipGoesByTheFirstListAndNotByLaterOnes(t *testing.T) {
	r := newPolicyRig(t)
	r.addHourly("report")
	r.govern("report", v1alpha1.CronJobPolicySpec{MissedRuns: "Skip"})
	r.sweep(9, 30)
	r.expectJobs()
	r.sweep(10, 30)
	r.expectJobs("report 10:00")
}

// Every policy is in the CronJob's namespace and has a selector, so a scan would show.
func BenchmarkSyncUnderPolicies(b *testing.B) {
	for _, policies := range []int{1, 500} {
		b.Run(fmt.Sprint(policies), func(b *testing.B) {
			r := newPolicyRig(b)
			key := keyOfObject(r.addHourly("report", func(c *batchv1.CronJob) { c.Labels = map[string]string{"team-0": ""} }))
			for i := range policies {
				name := fmt.Sprint("team-", i)
				r.govern(name, v1alpha1.CronJobPolicySpec{Selector: &v1alpha1.Selector{MatchLabels: map[string]v1alpha1.LabelValue{name: ""}}})
			}
			r.sweep(9, 0)
			b.ReportAllocs()
			for b.Loop() {
				r.scheduler.Sync(b.Context(), key, queue.Evaluate)
			}
		})
	}
}
