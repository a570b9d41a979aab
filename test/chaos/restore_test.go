package chaos

import (
	"fmt"
	"slices"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/schedule"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/proxy"
)

// The recorder follows etcd's revisions, so this test reads the Jobs itself. The simulation has the checker judge restores.
func TestAfterARestoreOfEtcdEveryReplicaStartsAfresh(t *testing.T) {
	t.Parallel()
	t.Run("a leader with no election", func(t *testing.T) {
		checkRestore(t, func(s *scenario) (survivor *replica, whileDown, afterwards func()) {
			return s.start(harness.NoElection), func() {}, func() {}
		})
	})
	// This is the usual case: the leader loses its Lease and exits. Its replacement knows nothing, and leads.
	t.Run("a standby that does not lead", func(t *testing.T) {
		checkRestore(t, func(s *scenario) (survivor *replica, whileDown, afterwards func()) {
			leader := s.start()
			leader.AwaitLog("Running CronJobs")
			standby := s.start()
			standby.Inject(proxy.Swallow(proxy.LeaseWrites))
			return standby, leader.Kill, func() { s.start() }
		})
	})
}

func checkRestore(t *testing.T, start func(*scenario) (survivor *replica, whileDown, afterwards func())) {
	t.Parallel()
	s := newScenario(t)
	s.recorder.Stop()
	create := func(name string, every time.Duration) *batchv1.CronJob {
		return s.Create(name, "@every "+every.String())
	}
	jobsOf := func(name string) []batchv1.Job {
		return slices.DeleteFunc(s.ListJobs(), func(job batchv1.Job) bool { return job.OwnerReferences[0].Name != name })
	}
	create("suspended", schedule.MinInterval)
	billing := create("billing", 24*time.Hour)
	owed := billing.CreationTimestamp.Add(-25 * time.Hour).UTC().Format(time.RFC3339)
	check.NoError(s, s.patch(billing.Namespace, billing.Name, fmt.Sprintf(`{"status":{"lastScheduleTime":%q}}`, owed), "status"))
	restore, err := s.Plane.BackUpEtcd(s.Context())
	check.NoError(s, err)

	survivor, whileDown, afterwards := start(s)
	check.Eventually(s, "billing to run", func() bool { return len(jobsOf("billing")) == 1 })
	// The restarted API server must not write so much that the revision catches up.
	for i := range 200 {
		check.NoError(s, s.patch(billing.Namespace, billing.Name, fmt.Sprintf(`{"metadata":{"labels":{"round":"%d"}}}`, i)))
	}
	whileDown()
	check.NoError(s, restore())

	check.NoError(s, s.patch(metav1.NamespaceDefault, "suspended", `{"spec":{"suspend":true}}`))
	create("new", schedule.MinInterval)
	survivor.AwaitLog("starting afresh")
	suspended := time.Now()
	check.Eventually(s, "the slot of billing to be stored again", func() bool {
		return s.read(billing.Namespace, billing.Name).Status.LastScheduleTime.After(billing.CreationTimestamp.Add(-2 * time.Hour))
	})
	afterwards()
	check.Eventually(s, "the new CronJob to run twice", func() bool { return len(jobsOf("new")) >= 2 })
	for _, job := range jobsOf("suspended") {
		if job.CreationTimestamp.After(suspended) {
			t.Errorf("%s started after its CronJob was suspended", job.Name)
		}
	}
	if again := jobsOf("billing"); len(again) > 0 {
		t.Errorf("%s ran again", again[0].Name)
	}
}
