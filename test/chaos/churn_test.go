package chaos

import (
	"fmt"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

func TestDeletedCronJobsLeaveNothingOnTheHeap(t *testing.T) {
	t.Parallel()
	// Whatever is kept for a CronJob is at least one object: its UID.
	const batch, maxObjectsEach = 250, 0.7
	rounds := size(6, 48)
	s := newScenario(t)
	r := s.start(harness.NoElection, "--profiling")
	yearly := fleet{adjust: func(c *batchv1.CronJob) { c.Spec.Schedule = "@yearly" }}
	cronJobs := s.Plane.Client.BatchV1().CronJobs(metav1.NamespaceDefault)
	churn := func() {
		s.inParallel(batch, func(i int) error {
			_, err := cronJobs.Create(s.Context(), yearly.cronJob(i), metav1.CreateOptions{})
			return err
		})
		s.inParallel(batch, func(i int) error { return cronJobs.Delete(s.Context(), cronJobName(i), metav1.DeleteOptions{}) })
	}
	liveHeap := func() (objects, bytes float64) {
		time.Sleep(silence)
		// A sync.Pool empties at the second collection.
		check.Get(s, r.MetricsURL+"/debug/pprof/heap?gc=1")
		_, profile := check.Get(s, r.MetricsURL+"/debug/pprof/heap?gc=1&debug=1")
		stat := func(name string) (value float64) {
			_, rest, _ := strings.Cut(profile, "# "+name+" = ")
			_, err := fmt.Sscan(rest, &value)
			check.NoError(s, err)
			return value
		}
		return stat("HeapObjects"), stat("HeapAlloc")
	}

	// Maps, buffers and lazy set-up reach their size in the first round.
	churn()
	liveHeap()
	objectsBefore, bytesBefore := liveHeap()
	for range rounds {
		churn()
	}
	objectsAfter, bytesAfter := liveHeap()

	deleted := float64(rounds * batch)
	objects, bytes := (objectsAfter-objectsBefore)/deleted, (bytesAfter-bytesBefore)/deleted
	t.Logf("FIGURES %s: %.2f objects and %.0f bytes stay for each of %.0f CronJobs", t.Name(), objects, bytes, deleted)
	if objects > maxObjectsEach {
		t.Error("deleted CronJobs stay in memory")
	}
}
