package conformance

import (
	"context"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"

	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

// namespace is where one case works, as an administrator.
type namespace struct {
	t        *testing.T
	name     string
	plane    *plane
	driver   driver
	cronJobs batchclient.CronJobInterface
	jobs     batchclient.JobInterface
	history  *history
	subjects []*subject
}

func newNamespace(t *testing.T, p *plane, d driver) *namespace {
	t.Helper()
	name := "case-" + rand.String(8)
	_, err := p.Client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	must(t, err)
	n := &namespace{
		t: t, name: name, plane: p, driver: d,
		cronJobs: p.Client.BatchV1().CronJobs(name),
		jobs:     p.Client.BatchV1().Jobs(name),
		history:  recordHistory(t, p.Client, name),
	}
	t.Cleanup(n.finish)
	return n
}

func (n *namespace) finish() {
	for _, c := range n.subjects {
		c.checkWarningsWereExpected()
	}
	names := sets.New[string]()
	for _, change := range n.history.all() {
		if change.job != nil && change.verb == watch.Added {
			if names.Has(change.job.Name) {
				n.t.Errorf("Job %s was created twice", change.job.Name)
			}
			names.Insert(change.job.Name)
		}
	}
	if n.t.Failed() {
		n.logEvidence()
	}
	// Deleting the namespace would cost the shared API server far more.
	must(n.t, n.cronJobs.DeleteCollection(context.Background(), metav1.DeleteOptions{}, metav1.ListOptions{}))
}

func (n *namespace) logEvidence() {
	var evidence strings.Builder
	for _, change := range n.history.all() {
		evidence.WriteString(change.String() + "\n")
	}
	log, err := n.plane.controllerLog()
	must(n.t, err)
	for line := range strings.Lines(log) {
		if strings.Contains(line, n.name) || strings.HasPrefix(line, "E") || strings.HasPrefix(line, "panic") || strings.HasPrefix(line, "punctual:") {
			evidence.WriteString(line)
		}
	}
	n.t.Logf("what happened in %s:\n%s", n.name, &evidence)
}

func (n *namespace) create(b cronJobBuilder) *subject {
	n.t.Helper()
	created, err := n.cronJobs.Create(n.t.Context(), b.CronJob, metav1.CreateOptions{})
	must(n.t, err)
	c := &subject{t: n.t, in: n, CronJob: created}
	n.subjects = append(n.subjects, c)
	return c
}

// createOwing creates a CronJob whose only owed slot is the given one. It gives
// it a daily schedule in the slot's location.
func (n *namespace) createOwing(slot time.Time, b cronJobBuilder) *subject {
	n.t.Helper()
	c := n.create(b.dailyAt(slot))
	c.setLastSchedule(slot.Add(-day))
	return c
}

func (n *namespace) createJob(b jobBuilder) *batchv1.Job {
	n.t.Helper()
	job, err := n.jobs.Create(n.t.Context(), b.Job, metav1.CreateOptions{})
	must(n.t, err)
	return job
}

func (n *namespace) endJob(job *batchv1.Job, outcome kubelet.Outcome) {
	n.t.Helper()
	ctx, cancel := context.WithTimeout(n.t.Context(), patience)
	defer cancel()
	if job.Spec.ManagedBy == nil {
		must(n.t, kubelet.EndPodsOf(ctx, n.plane.Client, n.name, job.Name, outcome))
	} else {
		must(n.t, kubelet.EndJob(ctx, n.plane.Client, n.name, job.Name, outcome))
	}
}

func (n *namespace) deleteJob(job *batchv1.Job) {
	n.t.Helper()
	must(n.t, n.jobs.Delete(n.t.Context(), job.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
}

func (n *namespace) checkJobIsKept(job *batchv1.Job) {
	n.t.Helper()
	kept, err := n.jobs.Get(n.t.Context(), job.Name, metav1.GetOptions{})
	must(n.t, err)
	if kept.UID != job.UID || kept.DeletionTimestamp != nil {
		n.t.Errorf("Job %s was deleted", job.Name)
	}
}

// letControllerAct comes before a check that something did not happen. A new
// CronJob's first ledger is last in the order of work, so once one is written
// the controller has got to all that was there before.
func (n *namespace) letControllerAct() {
	n.t.Helper()
	n.create(cronJob().named("canary-" + rand.String(5)).suspended()).await(hasLedger())
	// Other workers' requests, and our own watches, may be a little behind.
	time.Sleep(2 * time.Second)
}
