package chaos

import (
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/punctual-cron/punctual/schedule"
	"github.com/punctual-cron/punctual/test/internal/recorder"
)

// fleet is the CronJobs of one namespace, all due together. Every other one is
// Forbid, and by default they keep no history, so no Job stays to guard its slot.
type fleet struct {
	namespace string
	count     int
	every     time.Duration
	adjust    func(*batchv1.CronJob)

	s     *scenario
	first time.Time
}

// usualFleet bursts as often as a schedule can.
func (s *scenario) usualFleet() *fleet {
	s.t.Helper()
	return s.create(fleet{namespace: "usual", count: size(20, 60), every: schedule.MinInterval})
}

func cronJobName(index int) string { return fmt.Sprintf("cron-%d", index) }

// create backdates lastScheduleTime, so that the first slot is a few seconds away.
func (s *scenario) create(f fleet) *fleet {
	s.t.Helper()
	f.s = s
	_, err := s.Client.CoreV1().Namespaces().Create(s.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.namespace}}, metav1.CreateOptions{})
	s.must(err)
	began := time.Now()
	s.inParallel(f.count, func(i int) error {
		_, err := s.Client.BatchV1().CronJobs(f.namespace).Create(s.ctx, f.cronJob(i), metav1.CreateOptions{})
		return err
	})

	// Backdating takes about as long as creating did.
	f.first = began.Add(min(3*time.Since(began)+4*time.Second, f.every)).Truncate(time.Second)
	patch := fmt.Sprintf(`{"status":{"lastScheduleTime":%q}}`, f.first.Add(-f.every).Format(time.RFC3339))
	s.inParallel(f.count, func(i int) error { return s.patch(f.namespace, cronJobName(i), patch, "status") })
	return &f
}

func (f *fleet) cronJob(index int) *batchv1.CronJob {
	cronJob := &batchv1.CronJob{
		ObjectMeta: metav1.ObjectMeta{Name: cronJobName(index)},
		Spec: batchv1.CronJobSpec{
			Schedule:                   "@every " + f.every.String(),
			ConcurrencyPolicy:          []batchv1.ConcurrencyPolicy{batchv1.AllowConcurrent, batchv1.ForbidConcurrent}[index%2],
			SuccessfulJobsHistoryLimit: new(int32(0)),
			JobTemplate:                batchv1.JobTemplateSpec{Spec: jobSpec()},
		},
	}
	if f.adjust != nil {
		f.adjust(cronJob)
	}
	return cronJob
}

func jobSpec() batchv1.JobSpec {
	return batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever,
		Containers:    []corev1.Container{{Name: "main", Image: "none"}},
	}}}
}

func (s *scenario) patch(namespace, name, patch string, subresource ...string) error {
	_, err := s.Client.BatchV1().CronJobs(namespace).Patch(s.ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	return err
}

func (s *scenario) inParallel(count int, do func(index int) error) {
	s.t.Helper()
	var group errgroup.Group
	group.SetLimit(16)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	s.must(group.Wait())
}

func (f *fleet) nextSlot() time.Time {
	slot := f.first
	for slot.Before(time.Now()) {
		slot = slot.Add(f.every)
	}
	return slot
}

// runs returns those for a slot and later ones.
func (f *fleet) runs(from time.Time) (runs []recorder.Run) {
	for _, run := range f.s.recorder.Runs() {
		if run.Namespace == f.namespace && !run.Slot.Before(from) {
			runs = append(runs, run)
		}
	}
	return runs
}

// awaitRuns waits until every CronJob has run a slot or a later one.
func (f *fleet) awaitRuns(from time.Time) {
	f.s.t.Helper()
	f.s.await(fmt.Sprintf("every CronJob in %s to run at %s or later", f.namespace, from.Format(time.TimeOnly)), func() bool {
		ran := sets.New[string]()
		for _, run := range f.runs(from) {
			ran.Insert(run.CronJob)
		}
		return ran.Len() == f.count
	})
}

// awaitRecovery waits until no CronJob owes a slot that is due by now.
func (f *fleet) awaitRecovery() {
	f.s.t.Helper()
	f.awaitRuns(f.nextSlot().Add(-f.every))
}

// worstLateness counts a slot that was passed over as late until the run that followed it.
func (f *fleet) worstLateness() (worst time.Duration) {
	previous := map[string]time.Time{}
	for _, run := range f.runs(f.first) {
		due := f.first
		if slot, ran := previous[run.CronJob]; ran {
			due = slot.Add(f.every)
		}
		worst, previous[run.CronJob] = max(worst, run.Stored.Sub(due)), run.Slot
	}
	return worst
}

func (s *scenario) read(namespace, name string) *batchv1.CronJob {
	s.t.Helper()
	cronJob, err := s.Client.BatchV1().CronJobs(namespace).Get(s.ctx, name, metav1.GetOptions{})
	s.must(err)
	return cronJob
}
