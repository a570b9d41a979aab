package explain

import (
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan"
	"github.com/punctual-cron/punctual/internal/policy"
)

// clusterKinds is the cluster policies and freezes, parsed once.
type clusterKinds struct {
	policy.Set
	namespaceLabels map[string]labels.Set
}

// WithCluster returns the set with all of the cluster's ClusterCronJobPolicies and CronJobFreezes.
// A namespace that is not given has only its name as a label. Without this call,
// Explain takes a freeze and the cluster's dates from the CronJob's ledger.
func (s PolicySet) WithCluster(objects []unstructured.Unstructured, namespaces []corev1.Namespace) PolicySet {
	s.cluster = &clusterKinds{namespaceLabels: map[string]labels.Set{}}
	for i := range objects {
		s.cluster.Add(policy.Decode(&objects[i]))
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
	s.running = map[policy.SharedLimit][]types.NamespacedName{}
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

func (s PolicySet) choose(cronJob *batchv1.CronJob, ledger *v1alpha1.Ledger) policy.Choice {
	all, subject := policy.Set{Own: s.byNamespace[cronJob.Namespace]}, policy.Subject{Name: cronJob.Name, Labels: cronJob.Labels}
	if s.cluster == nil {
		return all.Choosing(subject).Merge().WithRecorded(recordedFreezes(ledger), ledger.Calendar.Except)
	}
	all.Cluster, all.Freezes = s.cluster.Cluster, s.cluster.Freezes
	subject.NamespaceLabels = labels.Merge(s.cluster.namespaceLabels[cronJob.Namespace], labels.Set{corev1.LabelMetadataName: cronJob.Namespace})
	return all.Choosing(subject).Merge()
}

func recordedFreezes(ledger *v1alpha1.Ledger) []*policy.Freeze {
	switch hold := ledger.Hold; {
	case ledger.Freeze.Name != "":
		return []*policy.Freeze{plan.RecordedFreeze(ledger.Freeze)}
	case hold.Reason == v1alpha1.ReasonFrozen:
		return []*policy.Freeze{plan.RecordedFreeze(v1alpha1.Freeze{Name: policy.ParseSource(hold.By).Name, Reason: hold.Note})}
	default:
		return nil
	}
}

// fullLimit returns the policy whose shared limit is reached, if any.
func (s PolicySet) fullLimit(choice policy.Choice, stored v1alpha1.Hold) policy.Source {
	var recorded policy.Source
	if stored.Reason == v1alpha1.ReasonBlocked {
		recorded = policy.ParseSource(plan.Printable(stored.By))
	}
	for _, limit := range choice.SharedLimits() {
		if len(s.running[limit]) >= limit.Max || limit.By == recorded {
			return limit.By
		}
	}
	if s.cluster == nil && recorded.Kind == policy.KindClusterPolicy {
		return recorded
	}
	return policy.Source{}
}
