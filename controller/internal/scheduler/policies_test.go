package scheduler_test

import (
	"errors"
	"slices"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller/internal/state"
)

func TestOnlyNotFoundMeansThatThereAreNoPolicies(t *testing.T) {
	resource := v1alpha1.PolicyResource.GroupResource()
	for name, c := range map[string]struct {
		err  error
		jobs []string
	}{
		"NotFound":    {apierrors.NewNotFound(resource, ""), []string{"report 09:00"}},
		"Forbidden":   {apierrors.NewForbidden(resource, "", errors.New("no role")), nil},
		"Unavailable": {apierrors.NewServiceUnavailable("starting"), nil},
		"no reply":    {errors.New("connection reset"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := newPolicyRig(t)
			r.addHourly("report")
			r.govern("report", freezing("* 9 * * *"))
			r.sweep(8, 30)
			r.listErr = c.err
			if err := r.lister.List(t.Context()); errors.Is(err, c.err) != (c.jobs == nil) {
				t.Errorf("List returned %v", err)
			}
			r.work()
			r.setClock(9, 0)
			r.work()
			r.expectJobs(c.jobs...)
		})
	}
}

func TestOldNewsOfAPolicyDoesNotUndoNewer(t *testing.T) {
	frozen, open := freezing("* 9 * * *"), freezing("* 23 * * *")
	for name, c := range map[string]struct {
		story func(*policyRig)
		jobs  []string
	}{
		"a list from before it was made": {func(r *policyRig) {
			stale := r.CronJobs()[0].ResourceVersion
			r.govern("report", frozen)
			r.list()
			r.watcher.PoliciesListed(v1alpha1.PolicyResource, nil, stale)
		}, nil},
		"a list from before it was deleted": {func(r *policyRig) {
			old := r.govern("report", frozen)
			r.RemovePolicy(old)
			r.list()
			r.watcher.PoliciesListed(v1alpha1.PolicyResource, []*state.Policy{asWatched(old)}, old.ResourceVersion)
		}, []string{"report 09:00"}},
		"an event from before it was deleted": {func(r *policyRig) {
			old := r.govern("report", frozen)
			r.RemovePolicy(old)
			r.list()
			r.watcher.PolicyChanged(asWatched(old))
		}, []string{"report 09:00"}},
		"a list overtaken by its creation": {func(r *policyRig) {
			r.afterList = func() { r.watcher.PolicyChanged(asWatched(r.govern("report", frozen))) }
			r.list()
		}, nil},
		"a list overtaken by an edit": {func(r *policyRig) {
			r.govern("report", open)
			r.afterList = func() { r.watcher.PolicyChanged(asWatched(r.govern("report", frozen))) }
			r.list()
		}, nil},
		"a list overtaken by its deletion": {func(r *policyRig) {
			old := r.govern("report", frozen)
			r.afterList = func() {
				r.RemovePolicy(old)
				r.watcher.PolicyDeleted(asWatched(old))
			}
			r.list()
		}, []string{"report 09:00"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newPolicyRig(t)
			r.addHourly("report")
			c.story(r)
			r.setClock(9, 0)
			r.work()
			r.expectJobs(c.jobs...)
		})
	}
}

func TestALabelChangeChoosesThePolicyAgain(t *testing.T) {
	r, freeze := newPolicyRig(t), freezing("* 0-22 * * *")
	freeze.Selector = &v1alpha1.Selector{MatchLabels: map[string]v1alpha1.LabelValue{"frozen": "yes"}}
	r.govern("freeze", freeze)
	cronJob := r.addHourly("report")
	r.sweep(9, 0)

	r.EditCronJob(cronJob, func(c *batchv1.CronJob) { c.Labels = map[string]string{"frozen": "yes"} })
	r.sweep(9, 30)
	r.sweep(10, 0)
	r.EditCronJob(cronJob, func(c *batchv1.CronJob) { c.Labels = nil })
	r.sweep(10, 30)
	r.sweep(11, 0)
	r.expectJobs("report 09:00", "report 11:00")
}

func TestAPolicyTouchesOnlyItsOwnNamespace(t *testing.T) {
	r, freeze := newPolicyRig(t), freezing("* 9 * * *")
	near := keyOfObject(r.addHourly("near"))
	far := keyOfObject(r.addHourly("far", func(c *batchv1.CronJob) { c.Namespace = "bank" }))
	r.sweep(8, 30)

	r.enqueued, freeze.Selector = nil, &v1alpha1.Selector{}
	r.watcher.PolicyChanged(asWatched(r.govern("freeze", freeze)))
	if !slices.Contains(r.enqueued, near) || slices.Contains(r.enqueued, far) {
		t.Errorf("queued %v, want %v and not %v", r.enqueued, near, far)
	}

	r.enqueued = nil
	if r.work(); r.patches != 1 || len(r.enqueued) > 0 {
		t.Errorf("%d writes of the policy's status queued %v", r.patches, r.enqueued)
	}
	r.sweep(9, 0)
	r.expectJobs("far 09:00")
}
