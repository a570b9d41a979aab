package policy

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// Subject is what a CronJob is selected by.
type Subject struct {
	Name                    string
	Labels, NamespaceLabels labels.Set
}

// scope is the CronJobs that one of the cluster's kinds is for.
type scope struct {
	namespaces, cronJobs labels.Selector
}

func parseScope(in *v1alpha1.Scope) (scope, field.ErrorList) {
	namespaces, namespaceErrs := parseSelector("spec.namespaceSelector", in.NamespaceSelector, labels.Everything())
	cronJobs, errs := parseSelector("spec.selector", in.Selector, labels.Everything())
	return scope{namespaces, cronJobs}, append(namespaceErrs, errs...)
}

func (s scope) selects(cronJob Subject) bool {
	return s.namespaces.Matches(cronJob.NamespaceLabels) && s.cronJobs.Matches(cronJob.Labels)
}

// parseSelector returns one that selects nothing if it is invalid.
func parseSelector(path string, in *v1alpha1.Selector, ifUnset labels.Selector) (labels.Selector, field.ErrorList) {
	if in == nil {
		return ifUnset, nil
	}
	selector := metav1.LabelSelector{MatchLabels: map[string]string{}}
	for key, value := range in.MatchLabels {
		selector.MatchLabels[key] = string(value)
	}
	for _, r := range in.MatchExpressions {
		requirement := metav1.LabelSelectorRequirement{Key: r.Key, Operator: r.Operator}
		for _, value := range r.Values {
			requirement.Values = append(requirement.Values, string(value))
		}
		selector.MatchExpressions = append(selector.MatchExpressions, requirement)
	}
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	if err != nil {
		return labels.Nothing(), invalid(path, err.Error())
	}
	return parsed, nil
}
