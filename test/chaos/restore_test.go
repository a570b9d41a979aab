package chaos

import (
	"fmt"
	"slices"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/schedule"
	"github.com/punctual-cron/punctual/test/internal/proxy"
)

// The recorder follows etcd's revisions, so this test reads the Jobs itself. The simulation has the checker judge restores.
func TestAfterARestoreOfEtcdEveryReplicaStartsAfresh(t *testing.T) {
	t.Parallel()
	t.Run("a leader with no election", func(t *testing.T) {
		checkRestore(t, func(s *scenario) (survivor *replica, whileDown, afterwards func()) {
			return s.start(noElection), func() {}, func() {}
		})
	})
	// This is the usual case: the leader loses its Lease and exits. Its replacement knows nothing, and leads.
	t.Run("a standby that does not lead", func(t *testing.T) {
		checkRestore(t, func(s *scenario) (survivor *replica, whileDown, afterwards func()) {
			leader := s.start()
			leader.awaitLog("Running CronJobs")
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
	cronJobs := s.Client.BatchV1().CronJobs(metav1.NamespaceDefault)
	create := func(name string, every time.Duration) *batchv1.CronJob {
		created, err := cronJobs.Create(s.ctx, &batchv1.CronJob{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       batchv1.CronJobSpec{Schedule: "@every " + every.String(), JobTemplate: batchv1.JobTemplateSpec{Spec: jobSpec()}},
		}, metav1.CreateOptions{})
		s.must(err)
		return created
	}
	jobsOf := func(name string) []batchv1.Job {
		all, err := s.Client.BatchV1().Jobs(metav1.NamespaceDefault).List(s.ctx, metav1.ListOptions{})
		s.must(err)
		return slices.DeleteFunc(all.Items, func(job batchv1.Job) bool { return job.OwnerReferences[0].Name != name })
	}
	create("suspended", schedule.MinInterval)
	billing := create("billing", 24*time.Hour)
	owed := billing.CreationTimestamp.Add(-25 * time.Hour).UTC().Format(time.RFC3339)
	s.must(s.patch(billing.Namespace, billing.Name, fmt.Sprintf(`{"status":{"lastScheduleTime":%q}}`, owed), "status"))
	restore, err := s.BackUpEtcd(s.ctx)
	s.must(err)

	survivor, whileDown, afterwards := start(s)
	s.await("billing to run", func() bool { return len(jobsOf("billing")) == 1 })
	// The restarted API server must not write so much that the revision catches up.
	for i := range 200 {
		s.must(s.patch(billing.Namespace, billing.Name, fmt.Sprintf(`{"metadata":{"labels":{"round":"%d"}}}`, i)))
	}
	whileDown()
	s.must(restore())

	s.must(s.patch(metav1.NamespaceDefault, "suspended", `{"spec":{"suspend":true}}`))
	create("new", schedule.MinInterval)
	survivor.awaitLog("starting afresh")
	suspended := time.Now()
	s.await("the slot of billing to be stored again", func() bool {
		return s.read(billing.Namespace, billing.Name).Status.LastScheduleTime.After(billing.CreationTimestamp.Add(-2 * time.Hour))
	})
	afterwards()
	s.await("the new CronJob to run twice", func() bool { return len(jobsOf("new")) >= 2 })
	for _, job := range jobsOf("suspended") {
		if job.CreationTimestamp.After(suspended) {
			t.Errorf("%s started after its CronJob was suspended", job.Name)
		}
	}
	if again := jobsOf("billing"); len(again) > 0 {
		t.Errorf("%s ran again", again[0].Name)
	}
}
