package state_test

import (
	"errors"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	testingclock "k8s.io/utils/clock/testing"

	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/controller/internal/state"
	"github.com/punctual-cron/punctual/internal/runner"
	"github.com/punctual-cron/punctual/internal/testing/model"
)

func TestAListNoticesARestoreEvenIfTheRevisionHasCaughtUp(t *testing.T) {
	for _, laterWrites := range []int{0, 10} {
		clock := testingclock.NewFakePassiveClock(time.Date(2027, 1, 12, 9, 0, 0, 0, time.UTC))
		server := model.NewServer(clock)
		lister := state.Lister{Table: state.NewTable(runner.Scope{}, clock), API: server, Enqueue: func(queue.Key) {}}
		report := server.AddCronJob(&batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{Name: "report"}})
		other := server.AddCronJob(&batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{Name: "other"}})
		restore := server.BackUp()
		server.EditCronJob(report, func(c *batchv1.CronJob) { c.Spec.Suspend = new(true) })
		if err := lister.List(t.Context()); err != nil {
			t.Fatal(err)
		}

		restore(true)
		for range laterWrites {
			server.EditCronJob(other, func(*batchv1.CronJob) {})
		}
		if err := lister.List(t.Context()); !errors.Is(err, state.ErrRestored) {
			t.Errorf("after %d more writes, the list gave %v", laterWrites, err)
		}
	}
}

func TestAWatchThatShowsAnOlderCronJobMeansARestore(t *testing.T) {
	table := state.NewTable(runner.Scope{}, testingclock.NewFakePassiveClock(time.Time{}))
	watcher := state.Watcher{Table: table, Enqueue: func(queue.Key) {}}
	var old *state.CronJob
	for _, step := range []struct {
		version  string
		restored bool
	}{{"7", false}, {"9", false}, {"9", false}, {"7", true}} {
		current := state.NewCronJob(&batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{Name: "report", UID: "report", ResourceVersion: step.version}})
		watcher.CronJobChanged(old, current)
		if old = current; table.Restored() != step.restored {
			t.Fatalf("at version %s, restored is %t", step.version, !step.restored)
		}
	}
}
