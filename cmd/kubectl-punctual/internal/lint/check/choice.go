package check

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller"
)

// choice is what the controller would apply to a CronJob.
type choice struct {
	// policy governs it, and overruled is the next best. Either may be nil.
	policy, overruled *policy
	zone              *time.Location
}

// choose asks the controller, so that the two cannot disagree.
func (in *Input) choose(c *cronJob, now time.Time) choice {
	var candidates []*policy
	for _, p := range in.policies {
		// Where a manifest names no namespace, kubectl may put it in any.
		together := p.Namespace == c.Namespace || p.Namespace == "" || c.Namespace == ""
		if together && (len(p.Spec.CronJobNames) == 0 || slices.Contains(p.Spec.CronJobNames, c.Name)) {
			candidates = append(candidates, p)
		}
	}
	var chosen choice
	if chosen.policy, chosen.zone = governing(c, candidates, now); chosen.policy != nil && len(candidates) > 1 {
		// Overlays in one folder give the same policy more than once.
		others := slices.DeleteFunc(candidates, func(p *policy) bool { return p.Name == chosen.policy.Name })
		chosen.overruled, _ = governing(c, others, now)
	}
	return chosen
}

func governing(c *cronJob, candidates []*policy, now time.Time) (*policy, *time.Location) {
	untyped := make([]unstructured.Unstructured, len(candidates))
	for i, p := range candidates {
		p.untyped.DeepCopyInto(&untyped[i])
		untyped[i].SetNamespace(c.Namespace)
	}
	explanation := controller.Explain(c.CronJob, nil, controller.NewPolicySet(untyped), time.UTC, now)
	for _, p := range candidates {
		if explanation.Policy != nil && p.Name == explanation.Policy.Name {
			return p, explanation.Zone
		}
	}
	return nil, explanation.Zone
}

// calendar is empty with no policy.
func (c choice) calendar() v1alpha1.Calendar {
	if c.policy == nil {
		return v1alpha1.Calendar{}
	}
	return c.policy.Spec.Calendar
}

// nextSlot returns a search of the slots that the controller gives an expression under a calendar.
func nextSlot(expression string, zone *time.Location, calendar v1alpha1.Calendar, now time.Time) func(after time.Time) (time.Time, bool) {
	policies := make([]unstructured.Unstructured, 1)
	// A calendar is strings and times, which always convert.
	policies[0].Object, _ = runtime.DefaultUnstructuredConverter.ToUnstructured(&v1alpha1.CronJobPolicy{
		Spec: v1alpha1.CronJobPolicySpec{Selector: &v1alpha1.Selector{}, Calendar: calendar},
	})
	bare := &batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(now)}, Spec: batchv1.CronJobSpec{Schedule: expression}}
	explanation := controller.Explain(bare, nil, controller.NewPolicySet(policies), zone, now)
	return func(after time.Time) (time.Time, bool) {
		for slot := range explanation.Slots(after, 0) {
			return slot, true
		}
		return time.Time{}, false
	}
}
