package explain

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan"
)

// Freeze is a CronJobFreeze that selects a CronJob.
type Freeze struct {
	Name, Reason string
	// From is its creation, if that is later than its spec says. Until is zero if it has no end.
	// Both are zero if only a hold in an older ledger tells of the freeze.
	From, Until time.Time
}

func describeFreeze(f *plan.Freeze) Freeze {
	return Freeze{Name: f.Name, Reason: f.Reason, From: f.Began(), Until: f.Until}
}

// SharedLimit is a maxActiveTotal that a CronJob counts toward.
type SharedLimit struct {
	// By is the policy, as KIND/NAME.
	By  string
	Max int
	// Jobs are the unfinished ones that count toward it, among those that WithJobs was given.
	Jobs []types.NamespacedName
}

// clusterKinds is the cluster policies and freezes, parsed once.
type clusterKinds struct {
	policies        []*plan.ClusterPolicy
	freezes         []*plan.Freeze
	namespaceLabels map[string]labels.Set
}

// WithCluster returns the set with all of the cluster's ClusterCronJobPolicies and CronJobFreezes.
// A namespace that is not given has only its name as a label. Without this call,
// Explain takes a freeze and the cluster's dates from the CronJob's ledger.
func (s PolicySet) WithCluster(objects []unstructured.Unstructured, namespaces []corev1.Namespace) PolicySet {
	s.cluster = &clusterKinds{namespaceLabels: map[string]labels.Set{}}
	for i := range objects {
		switch parsed := plan.Decode(&objects[i]); {
		case parsed.Cluster != nil:
			s.cluster.policies = append(s.cluster.policies, parsed.Cluster)
		case parsed.Freeze != nil:
			s.cluster.freezes = append(s.cluster.freezes, parsed.Freeze)
		}
	}
	for i := range namespaces {
		s.cluster.namespaceLabels[namespaces[i].Name] = namespaces[i].Labels
	}
	return s
}

// WithJobs returns the set with Jobs counted toward their CronJobs' shared limits, as the controller
// counts them. Give it each Job once, and every CronJob, whoever runs it. Call it after WithCluster.
// Explain also believes a ledger that says that a limit is reached.
func (s PolicySet) WithJobs(cronJobs []batchv1.CronJob, jobs []batchv1.Job) PolicySet {
	type cronJobKey struct {
		namespace string
		uid       types.UID
	}
	running := map[cronJobKey][]types.NamespacedName{}
	for i := range jobs {
		if job := plan.NewJob(&jobs[i]); job.Active() && plan.Owner(&jobs[i]) != "" {
			owner := cronJobKey{jobs[i].Namespace, plan.Owner(&jobs[i])}
			running[owner] = append(running[owner], types.NamespacedName{Namespace: jobs[i].Namespace, Name: jobs[i].Name})
		}
	}
	s.running = map[plan.SharedLimit][]types.NamespacedName{}
	for i := range cronJobs {
		if names := running[cronJobKey{cronJobs[i].Namespace, cronJobs[i].UID}]; len(names) > 0 {
			for _, limit := range s.choose(&cronJobs[i], &v1alpha1.Ledger{}).SharedLimits() {
				s.running[limit] = append(s.running[limit], names...)
			}
		}
	}
	for _, names := range s.running {
		slices.SortFunc(names, func(a, b types.NamespacedName) int { return strings.Compare(a.String(), b.String()) })
	}
	return s
}

// ReadFreeze returns a CronJobFreeze as the controller takes it: without a time that cannot
// be read, so open at that end. It is ignored if its selectors are invalid.
func ReadFreeze(object *unstructured.Unstructured) (_ *v1alpha1.CronJobFreeze, ignored bool) {
	freeze, _ := plan.DecodeFreeze(object)
	return freeze, plan.NewFreeze(freeze).Problem != ""
}

// ValidateClusterObject returns what makes a ClusterCronJobPolicy or a
// CronJobFreeze invalid. It does not repeat the checks of the CRD's schema.
func ValidateClusterObject(object *unstructured.Unstructured) error {
	parsed := plan.Decode(object)
	if problem := parsed.Problem(); problem != "" {
		return errors.New(problem)
	}
	return nil
}

func (s PolicySet) choose(cronJob *batchv1.CronJob, ledger *v1alpha1.Ledger) plan.Choice {
	own := plan.Choosing(s.byNamespace[cronJob.Namespace], cronJob.Name, cronJob.Labels)
	var policies []*plan.ClusterPolicy
	var freezes []*plan.Freeze
	if s.cluster == nil {
		policies, freezes = recordedIn(ledger, plan.NewChoice(own, nil, nil))
	} else {
		policies, freezes = s.cluster.selecting(cronJob)
	}
	return plan.NewChoice(own, policies, freezes)
}

func (c *clusterKinds) selecting(cronJob *batchv1.CronJob) (policies []*plan.ClusterPolicy, freezes []*plan.Freeze) {
	namespace := labels.Merge(c.namespaceLabels[cronJob.Namespace], labels.Set{corev1.LabelMetadataName: cronJob.Namespace})
	subject := plan.Subject{Name: cronJob.Name, Labels: cronJob.Labels, NamespaceLabels: namespace}
	for _, policy := range c.policies {
		if policy.Selects(subject) {
			policies = append(policies, policy)
		}
	}
	for _, freeze := range c.freezes {
		if freeze.Selects(subject) {
			freezes = append(freezes, freeze)
		}
	}
	return policies, freezes
}

// recordedIn stands in for the cluster's kinds with what a ledger tells of them.
func recordedIn(ledger *v1alpha1.Ledger, own plan.Choice) (policies []*plan.ClusterPolicy, freezes []*plan.Freeze) {
	if ledger.Freeze.Name != "" {
		freezes = append(freezes, plan.RecordedFreeze(ledger.Freeze))
	} else if hold := ledger.Hold; hold.Reason == v1alpha1.ReasonFrozen {
		freezes = append(freezes, &plan.Freeze{Name: plan.Printable(strings.TrimPrefix(hold.By, plan.FreezeKind)), Reason: plan.Printable(hold.Note)})
	}
	// The cluster's dates follow the CronJob's own.
	ownDates, recorded := own.Settings().Except, ledger.Calendar.Except
	if len(recorded) <= len(ownDates) || !slices.Equal(ownDates, recorded[:len(ownDates)]) {
		return nil, freezes
	}
	unknown := &v1alpha1.ClusterCronJobPolicy{}
	unknown.Name = "?"
	for _, date := range recorded[len(ownDates):] {
		unknown.Spec.Except = append(unknown.Spec.Except, v1alpha1.Holiday{Date: date.Date, From: date.From, To: date.To})
	}
	if policy := plan.NewClusterPolicy(unknown); policy.Problem == "" {
		policies = append(policies, policy)
	}
	return policies, freezes
}

// sharedLimits also names the one that is reached, if any.
func (s PolicySet) sharedLimits(choice plan.Choice, stored v1alpha1.Hold) (limits []SharedLimit, full string) {
	recorded := ""
	if stored.Reason == v1alpha1.ReasonBlocked {
		recorded = plan.Printable(stored.By)
	}
	for _, limit := range choice.SharedLimits() {
		limits = append(limits, SharedLimit{By: limit.By, Max: limit.Max, Jobs: s.running[limit]})
		if len(s.running[limit]) >= limit.Max || limit.By == recorded {
			full = cmp.Or(full, limit.By)
		}
	}
	if s.cluster == nil && strings.HasPrefix(recorded, plan.ClusterPolicyKind) {
		full = cmp.Or(full, recorded)
	}
	return limits, full
}
