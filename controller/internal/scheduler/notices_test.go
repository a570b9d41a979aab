package scheduler_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller/internal/notify"
	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/controller/internal/scheduler"
)

// mailRoom is a notifier that delivers only when it is told to.
type mailRoom struct {
	// unknown and full each name a receiver.
	unknown, full string
	ids           map[string][]string
	waiting       []func()
}

func (m *mailRoom) Check(receiver, _ string) (bool, error) {
	if receiver == m.unknown {
		return false, fmt.Errorf("there is no receiver named %q", receiver)
	}
	return false, nil
}

func (m *mailRoom) Send(receiver string, message notify.Message, done func()) bool {
	if receiver == m.full {
		return false
	}
	m.ids[receiver], m.waiting = append(m.ids[receiver], message.ID), append(m.waiting, done)
	return true
}

func (m *mailRoom) deliver() {
	for _, done := range m.waiting {
		done()
	}
	m.waiting = nil
}

// restartWithReceivers replaces the process, as a crash does.
func (r *policyRig) restartWithReceivers() *mailRoom {
	room, p := &mailRoom{ids: map[string][]string{}}, newProcess(r, r.clock, false)
	p.scheduler = scheduler.New(scheduler.Config{
		Table: p.table, API: r, PolicyAPI: r, Clock: r.clock, Counters: p.counters, Gauges: p.gauges, DefaultZone: time.UTC,
		Notifier: room, Enqueue: func(key queue.Key) { p.enqueued = append(p.enqueued, key) },
	})
	r.process = p
	return room
}

var toBoth = v1alpha1.CronJobPolicySpec{Selector: &v1alpha1.Selector{}, Notify: []v1alpha1.Notification{{Receiver: "ops"}, {Receiver: "audit"}}}

func (r *policyRig) failRunningJobs() {
	for _, job := range r.Jobs() {
		if len(job.Status.Conditions) == 0 {
			r.EndJob(job, batchv1.JobFailed)
		}
	}
}

func TestAThousandFailuresAreHandedOverOnceInEachProcessUntilDelivered(t *testing.T) {
	r := newPolicyRig(t)
	first := r.restartWithReceivers()
	r.govern("all", toBoth)
	for i := range 1000 {
		r.addHourly(fmt.Sprint("report-", i))
	}
	r.sweep(9, 0)
	r.failRunningJobs()
	r.sweep(9, 5)
	r.sweep(9, 6)
	ids := slices.Sorted(slices.Values(first.ids["ops"]))
	if distinct := len(slices.Compact(slices.Clone(ids))); len(ids) != 1000 || distinct != 1000 {
		t.Fatalf("%d messages have %d ids", len(ids), distinct)
	}

	second := r.restartWithReceivers()
	r.sweep(9, 7)
	if !slices.Equal(slices.Sorted(slices.Values(second.ids["ops"])), ids) {
		t.Fatalf("the next process has %d messages, or other ids", len(second.ids["ops"]))
	}
	r.enqueued = nil
	if second.deliver(); len(r.enqueued) != 2000 {
		t.Errorf("2,000 deliveries woke %d CronJobs", len(r.enqueued))
	}
	r.work()

	third := r.restartWithReceivers()
	if r.sweep(9, 8); len(third.waiting) > 0 {
		t.Errorf("%d messages come again after they were delivered", len(third.waiting))
	}
}

func TestAFullQueueIsTriedAgainAndDelaysNoOtherReceiver(t *testing.T) {
	r := newPolicyRig(t)
	room := r.restartWithReceivers()
	room.full = "audit"
	r.govern("all", toBoth)
	key := keyOfObject(r.addHourly("report"))
	r.sweep(9, 0)
	r.failRunningJobs()
	// The second Job fails within the same second, while the first waits for its retry.
	r.sweep(10, 0)
	r.failRunningJobs()
	r.sweep(10, 0)
	if len(room.ids["ops"]) != 2 {
		t.Fatalf("the other receiver has %q", room.ids["ops"])
	}

	retry := r.scheduler.Sync(t.Context(), key, queue.Evaluate).WakeAt
	if wait := retry.Sub(r.clock.Now()); wait != time.Second {
		t.Errorf("the retry comes after %s", wait)
	}
	room.full = ""
	r.clock.SetTime(retry)
	if r.work(); !slices.Equal(room.ids["audit"], room.ids["ops"]) {
		t.Errorf("the receivers have %q", room.ids)
	}
}

func TestReadyFollowsTheReceiversAndTheCronJobRunsAnyway(t *testing.T) {
	r := newPolicyRig(t)
	r.govern("all", toBoth)
	r.addHourly("report")
	r.sweep(8, 30)
	r.expectReady(metav1.ConditionFalse, 1, "spec.notify[0].receiver: the controller has no --receivers-file")

	room := r.restartWithReceivers()
	room.unknown = "audit"
	r.sweep(9, 0)
	r.expectReady(metav1.ConditionFalse, 1, `spec.notify[1].receiver: there is no receiver named "audit"`)
	r.expectJobs("report 09:00")
	r.failRunningJobs()
	if r.sweep(9, 5); len(room.ids["ops"]) != 1 || len(room.ids["audit"]) != 0 {
		t.Errorf("the receivers have %q", room.ids)
	}

	room.unknown = ""
	r.sweep(9, 6)
	r.expectReady(metav1.ConditionTrue, 1, "valid")
}
