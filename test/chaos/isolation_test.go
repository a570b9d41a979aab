package chaos

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/schedule"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/proxy"
)

// tightFleet loses a slot if the controller is busy elsewhere for a few seconds.
func (s *scenario) tightFleet() *fleet {
	s.Helper()
	return s.create(fleet{namespace: "healthy", count: 1, every: schedule.MinInterval, adjust: func(c *batchv1.CronJob) {
		c.Spec.StartingDeadlineSeconds = new(int64(3))
	}})
}

// wantEverySlot waits for the next slots, which must all start.
func (f *fleet) wantEverySlot(slots int) {
	f.s.Helper()
	from := f.nextSlot()
	end := from.Add(time.Duration(slots-1)*f.every + f.every/2)
	time.Sleep(time.Until(end))
	started := len(f.runs(from))
	f.s.Logf("FIGURES %s: %d of %d slots started in %s", f.s.Name(), started, slots*f.count, f.namespace)
	if started != slots*f.count {
		f.s.Errorf("slots were lost in %s", f.namespace)
	}
}

func TestManyHangingNamespacesHoldHalfTheWorkers(t *testing.T) {
	t.Parallel()
	workers, namespaces, timeout := size(16, 64), size(25, 100), size(8*time.Second, 30*time.Second)
	s := newScenario(t)
	r := s.start(harness.NoElection, fmt.Sprintf("--concurrent-cron-job-syncs=%d", workers))

	// The proxy stands in for a webhook, so that it can count the creates that hang.
	inTrouble := func(r proxy.Request) bool { return proxy.JobCreates(r) && strings.HasPrefix(r.Namespace, "hanging-") }
	var hung, mostHung atomic.Int64
	r.Inject(proxy.Fault{On: inTrouble, Act: func(request *http.Request, _ proxy.Forward) (*http.Response, error) {
		hung.Add(1)
		defer hung.Add(-1)
		select {
		case <-time.After(timeout):
		case <-request.Context().Done():
		}
		return &http.Response{StatusCode: http.StatusInternalServerError, Body: http.NoBody}, nil
	}})
	for i := range namespaces {
		s.create(fleet{namespace: fmt.Sprint("hanging-", i), count: 2, every: schedule.MinInterval})
	}
	healthy := s.tightFleet()
	for i := range namespaces {
		r.awaitRequest("a create to hang in each namespace", inTrouble, proxy.In(fmt.Sprint("hanging-", i)))
	}
	// A namespace is known once a create has ended, and until then it may begin its second.
	time.Sleep(2*timeout + time.Second)

	go func() {
		for ; s.Context().Err() == nil; time.Sleep(50 * time.Millisecond) {
			mostHung.Store(max(mostHung.Load(), hung.Load()))
		}
	}()
	healthy.wantEverySlot(size(3, 5))
	if most := int(mostHung.Load()); most != workers/2 {
		t.Errorf("up to %d creates hung at once, want half of the %d workers", most, workers)
	}
}

func TestACalendarThatLeavesNoSlotCostsOtherNamespacesNone(t *testing.T) {
	t.Parallel()
	var alsoAt, except []string
	for i := range 16 {
		alsoAt = append(alsoAt, fmt.Sprintf(`"%d-59/7 * * * *"`, i))
		except = append(except, fmt.Sprintf(`{cron: "%d-59/16 * * * *"}`, i))
	}
	s := newScenario(t)
	check.NoError(s, s.Plane.InstallPolicyCRD(s.Context()))
	r := s.start(harness.NoElection)
	tenant := s.create(fleet{namespace: "tenant", count: size(500, 1000), every: time.Hour, adjust: func(c *batchv1.CronJob) {
		c.Spec.Schedule = "0 3 * * *"
	}})
	healthy := s.tightFleet()
	healthy.awaitRuns(healthy.first)

	time.Sleep(time.Until(healthy.nextSlot().Add(-time.Second)))
	before := r.Metric("process_cpu_seconds_total")
	check.NoError(s, s.Plane.ApplyPolicy(s.Context(), tenant.namespace, "nothing-left",
		fmt.Sprintf("selector: {}, alsoAt: [%s], except: [%s]", strings.Join(alsoAt, ","), strings.Join(except, ","))))
	healthy.wantEverySlot(3)
	last := cronJobName(tenant.count - 1)
	check.Eventually(s, "the policy to reach the ledger of "+last, func() bool {
		return strings.Contains(fmt.Sprint(s.read(tenant.namespace, last).Annotations), "15-59/16")
	})
	t.Logf("FIGURES %s: %.1f s of CPU for %d CronJobs", t.Name(), r.Metric("process_cpu_seconds_total")-before, tenant.count)
}
