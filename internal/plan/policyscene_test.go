package plan_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan"
	"github.com/punctual-cron/punctual/internal/policy"
)

type (
	spec     = v1alpha1.CronJobPolicySpec
	calendar = v1alpha1.Calendar
)

const everyHour = "0 * * * *"

func newPolicy(name, created string, in spec) *policy.Policy {
	return policy.NewPolicy(&v1alpha1.CronJobPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: *stamp(created)}, Spec: in,
	})
}

func exceptCron(expression string) calendar {
	return calendar{Except: []v1alpha1.Exception{{Cron: expression}}}
}

func requiresPolicy(c *batchv1.CronJob) {
	c.Labels = map[string]string{"punctual.dev/policy": "required"}
}

// governed is a CronJob that a controller has seen under its policy since both were created.
func governed(t testing.TB, schedule, created string, in spec, options ...option) *scene {
	t.Helper()
	s := newScene(t, schedule, created, options...)
	s.tookCharge = at(created)
	s.govern(created, in)
	s.sync(created)
	return s
}

// govern puts the CronJob under this policy alone.
func (s *scene) govern(when string, in spec) {
	in.CronJobNames = []string{s.cronJob.Name}
	s.policies = []*policy.Policy{newPolicy("rules", when, in)}
}

func (s *scene) restartAt(when string) {
	s.restart()
	s.tookCharge = at(when)
}

func (s *scene) newest() *batchv1.Job { return s.jobs[len(s.jobs)-1] }

// did is all that a controller does and tells at one instant. An empty field expects nothing.
type did struct{ starts, deletes, misses, warnings string }

// run follows plans until nothing more can start. Its Jobs are named after their
// slots. The plan that it returns is the last, with the news of all.
func (s *scene) run(when string, want did) plan.Plan {
	s.t.Helper()
	var starts, deletes []string
	var news plan.Plan
	p := s.plan(when)
	for ; p.Start != nil; p = s.plan(when) {
		if len(starts)+len(deletes) > 2000 {
			s.t.Fatalf("at %s the plans never end", when)
		}
		news.Misses, news.Events = append(news.Misses, p.Misses...), append(news.Events, p.Events...)
		for _, old := range p.Start.Replace {
			deletes = append(deletes, old.Name)
			job := s.jobs[slices.IndexFunc(s.jobs, func(job *batchv1.Job) bool { return job.UID == old.UID })]
			if job.DeletionTimestamp = stamp(when); !p.Start.AfterPods {
				s.remove(job)
			}
		}
		if !p.Start.AfterPods {
			starts = append(starts, short(p.Start.Slot))
			s.add(scheduledJob(short(p.Start.Slot))).CreationTimestamp = *stamp(when)
		}
	}
	s.store(p.Record)
	p.Misses, p.Events = append(news.Misses, p.Misses...), append(news.Events, p.Events...)
	if got := (did{strings.Join(starts, " "), strings.Join(deletes, " "), describe(p.Misses), reasons(p, true)}); got != want {
		s.t.Errorf("at %s:\n got %+v\nwant %+v", when, got, want)
	}
	return p
}

// follow wakes only when a plan asks to, and expects each time to start one slot and nothing else.
func (s *scene) follow(from string, slots ...string) plan.Plan {
	s.t.Helper()
	p := s.run(from, did{})
	for _, slot := range slots {
		if p.WakeAt.IsZero() {
			s.t.Fatalf("there is no timer for %s", slot)
		}
		equal(s.t, "the timer", short(p.WakeAt), slot)
		p = s.run(p.WakeAt.Format(time.RFC3339), did{starts: slot})
	}
	return p
}
