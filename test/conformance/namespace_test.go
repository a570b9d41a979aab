package conformance

import (
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

// namespace is a case that also has all that happens in its namespace.
type namespace struct {
	*harness.Case
	driver   driver
	history  *history
	subjects []*subject
}

func newNamespace(c *harness.Case, d driver) *namespace {
	c.Helper()
	c.DeleteCronJobsAtEnd()
	n := &namespace{Case: c, driver: d, history: recordHistory(c.T, c.Plane.Client, c.Namespace)}
	c.Cleanup(n.finish)
	return n
}

// neighbour returns another namespace on the same plane.
func (n *namespace) neighbour() *namespace { return newNamespace(n.Plane.Case(n.T), n.driver) }

func (n *namespace) finish() {
	for _, c := range n.subjects {
		c.checkWarningsWereExpected()
	}
	names := sets.New[string]()
	for _, change := range n.history.all() {
		if change.job != nil && change.verb == watch.Added {
			if names.Has(change.job.Name) {
				n.Errorf("Job %s was created twice", change.job.Name)
			}
			names.Insert(change.job.Name)
		}
	}
	if n.Failed() {
		n.logEvidence()
	}
}

func (n *namespace) logEvidence() {
	var evidence strings.Builder
	for _, change := range n.history.all() {
		evidence.WriteString(change.String() + "\n")
	}
	if shared := n.Plane.Controller; shared != nil {
		for line := range strings.Lines(shared.Log()) {
			if strings.Contains(line, n.Namespace) || strings.HasPrefix(line, "E") || strings.HasPrefix(line, "panic") || strings.HasPrefix(line, "punctual:") {
				evidence.WriteString(line)
			}
		}
	}
	n.Logf("what happened in %s:\n%s", n.Namespace, &evidence)
}

func (n *namespace) create(b cronJobBuilder) *subject {
	n.Helper()
	c := &subject{t: n.T, in: n, CronJob: n.CreateCronJob(b.CronJob)}
	n.subjects = append(n.subjects, c)
	return c
}

// createOwing creates a CronJob whose only owed slot is the given one. It gives
// it a daily schedule in the slot's location.
func (n *namespace) createOwing(slot time.Time, b cronJobBuilder) *subject {
	n.Helper()
	c := n.create(b.dailyAt(slot))
	c.setLastSchedule(slot.Add(-day))
	return c
}

func (n *namespace) createJob(b jobBuilder) *batchv1.Job {
	n.Helper()
	return n.CreateJob(b.Job)
}

func (n *namespace) endJob(job *batchv1.Job, outcome kubelet.Outcome) {
	n.Helper()
	if job.Spec.ManagedBy == nil {
		n.EndPodsOf(job.Name, outcome)
	} else {
		check.NoError(n, kubelet.EndJob(n.Context(), n.Plane.Client, n.Namespace, job.Name, outcome))
	}
}

func (n *namespace) deleteJob(job *batchv1.Job) {
	n.Helper()
	check.NoError(n, n.Jobs().Delete(n.Context(), job.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

func (n *namespace) checkJobIsKept(job *batchv1.Job) {
	n.Helper()
	kept, err := n.Jobs().Get(n.Context(), job.Name, metav1.GetOptions{})
	check.NoError(n, err)
	if kept.UID != job.UID || kept.DeletionTimestamp != nil {
		n.Errorf("Job %s was deleted", job.Name)
	}
}

// letControllerAct comes before a check that something did not happen. A new
// CronJob's first ledger is last in the order of work, so once one is written
// the controller has got to all that was there before.
func (n *namespace) letControllerAct() {
	n.Helper()
	n.create(cronJob().named("canary-" + rand.String(5)).suspended()).await(hasLedger())
	// Other workers' requests, and our own watches, may be a little behind.
	time.Sleep(2 * time.Second)
}
