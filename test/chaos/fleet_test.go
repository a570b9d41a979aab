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
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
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
	s.Helper()
	return s.create(fleet{namespace: "usual", count: size(20, 60), every: schedule.MinInterval})
}

func cronJobName(index int) string { return fmt.Sprintf("cron-%d", index) }

// create backdates lastScheduleTime, so that the first slot is a few seconds away.
func (s *scenario) create(f fleet) *fleet {
	s.Helper()
	f.s = s
	_, err := s.Plane.Client.CoreV1().Namespaces().Create(s.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.namespace}}, metav1.CreateOptions{})
	check.NoError(s, err)
	began := time.Now()
	s.inParallel(f.count, func(i int) error {
		_, err := s.Plane.Client.BatchV1().CronJobs(f.namespace).Create(s.Context(), f.cronJob(i), metav1.CreateOptions{})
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
			JobTemplate:                batchv1.JobTemplateSpec{Spec: harness.JobSpec()},
		},
	}
	if f.adjust != nil {
		f.adjust(cronJob)
	}
	return cronJob
}

func (s *scenario) patch(namespace, name, patch string, subresource ...string) error {
	_, err := s.Plane.Client.BatchV1().CronJobs(namespace).Patch(s.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	return err
}

func (s *scenario) inParallel(count int, do func(index int) error) {
	s.Helper()
	var group errgroup.Group
	group.SetLimit(16)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	check.NoError(s, group.Wait())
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
	f.s.Helper()
	check.Eventually(f.s, fmt.Sprintf("every CronJob in %s to run at %s or later", f.namespace, from.Format(time.TimeOnly)), func() bool {
		ran := sets.New[string]()
		for _, run := range f.runs(from) {
			ran.Insert(run.CronJob)
		}
		return ran.Len() == f.count
	})
}

// awaitRecovery waits until no CronJob owes a slot that is due by now.
func (f *fleet) awaitRecovery() {
	f.s.Helper()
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
	s.Helper()
	cronJob, err := s.Plane.Client.BatchV1().CronJobs(namespace).Get(s.Context(), name, metav1.GetOptions{})
	check.NoError(s, err)
	return cronJob
}
