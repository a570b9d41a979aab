package chaos

import (
	"fmt"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/schedule"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

const (
	maxActive = 1000
	filler    = "filler"

	nonsense = `{"metadata":{"annotations":{"` + v1alpha1.LedgerAnnotation + `":"{]"}},"status":{
		"lastScheduleTime":"2999-01-01T00:00:00Z","lastSuccessfulTime":"2999-01-01T00:00:00Z",
		"active":[{},{"kind":"Pod","namespace":"neighbour","name":"../x","uid":"none"}]}}`
)

func TestBadInputCostsOnlyItsOwnCronJob(t *testing.T) {
	if !*full {
		t.Parallel() // the full form needs the whole machine
	}
	s := newScenario(t)
	// The crowd comes first, so that lateness is Punctual's doing and not that of the test's own creates.
	jobs := size(1200, 10_000)
	s.createCrowd(jobs)
	r := s.start(harness.NoElection)
	one := func(namespace string, adjust func(*batchv1.CronJob)) *fleet {
		return s.create(fleet{namespace: namespace, count: 1, every: schedule.MinInterval, adjust: adjust})
	}
	neighbour, garbled := one("neighbour", nil), one("garbled", nil)
	bigTemplate := one("big-template", func(c *batchv1.CronJob) {
		c.Spec.JobTemplate.Spec.Template.Spec.Containers[0].Args = []string{strings.Repeat("x", 1<<20)}
	})
	longSchedule := one("long-schedule", func(c *batchv1.CronJob) { c.Spec.Schedule = strings.Repeat("*,", 50<<10) + "* * * * *" })
	noRoom := one("no-room", func(c *batchv1.CronJob) {
		c.Annotations = map[string]string{filler: strings.Repeat("x", validation.TotalAnnotationSizeLimitB-len(filler))}
	})
	check.NoError(s, s.patch("crowd", cronJobName(0), `{"spec":{"suspend":false}}`))

	garbled.awaitRuns(garbled.first)
	check.NoError(s, s.patch(garbled.namespace, cronJobName(0), nonsense, "status"))
	from := time.Now()
	for _, f := range []*fleet{garbled, bigTemplate, noRoom, neighbour, {s: s, namespace: "crowd", count: 1}} {
		f.awaitRuns(from.Add(size(0, 20*time.Second)))
	}
	s.target("the neighbour's worst lateness", neighbour.worstLateness(), onTime)

	if active := len(s.read("crowd", cronJobName(0)).Status.Active); active != maxActive {
		t.Errorf("status.active lists %d of %d unfinished Jobs, not %d", active, jobs, maxActive)
	}
	if runs := len(longSchedule.runs(longSchedule.first)); runs > 0 {
		t.Errorf("a schedule over the limit ran %d times", runs)
	}
	s.mustHaveOneWarning(longSchedule.namespace, "UnparseableSchedule", "1024")
	s.mustHaveOneWarning(noRoom.namespace, "FailedRecord", "without the ledger")
	if stored := s.read(noRoom.namespace, cronJobName(0)).Status.LastScheduleTime; stored.Time.Before(noRoom.first) {
		t.Errorf("with no room for the ledger, lastScheduleTime stayed at %s", stored)
	}
	s.figure(fmt.Sprintf("a 1 MiB template, a 100 KiB schedule, %d Jobs under one CronJob, nonsense in status, full annotations; RSS %.0f MiB",
		jobs, r.Metric("process_resident_memory_bytes")/(1<<20)))

	check.NoError(s, s.patch(noRoom.namespace, cronJobName(0), `{"metadata":{"annotations":{"`+filler+`":null}}}`))
	s.finish()
}

// createCrowd makes a suspended CronJob with manual Jobs that never end.
func (s *scenario) createCrowd(jobs int) {
	s.Helper()
	f := s.create(fleet{namespace: "crowd", count: 1, every: schedule.MinInterval, adjust: func(c *batchv1.CronJob) { c.Spec.Suspend = new(true) }})
	owner := s.read(f.namespace, cronJobName(0))
	s.inParallel(jobs, func(i int) error {
		_, err := s.Plane.Client.BatchV1().Jobs(f.namespace).Create(s.Context(), harness.ManualJob(owner, fmt.Sprintf("manual-%d", i)), metav1.CreateOptions{})
		return err
	})
}

func (s *scenario) mustHaveOneWarning(namespace, reason, text string) {
	s.Helper()
	events, err := s.Plane.Client.CoreV1().Events(namespace).List(s.Context(), metav1.ListOptions{
		FieldSelector: "type=" + corev1.EventTypeWarning + ",reason=" + reason,
	})
	check.NoError(s, err)
	if len(events.Items) != 1 {
		s.Errorf("%s has %d %s Warnings, not 1", namespace, len(events.Items), reason)
	} else if message := events.Items[0].Message; !strings.Contains(message, text) {
		s.Errorf("the Warning in %s does not say %q: %s", namespace, text, message)
	}
}
