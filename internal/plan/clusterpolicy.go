package plan

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// ClusterPolicyKind begins the By of a hold that a cluster policy causes.
const ClusterPolicyKind = "ClusterCronJobPolicy/"

// ClusterPolicy is a ClusterCronJobPolicy, parsed once.
type ClusterPolicy struct {
	Name string
	Spec v1alpha1.ClusterCronJobPolicySpec
	// Problem names the field that makes the policy invalid. It then selects nothing.
	Problem string

	created time.Time
	scope   scope
	except  []v1alpha1.Exception
}

// NewClusterPolicy parses a cluster policy.
func NewClusterPolicy(in *v1alpha1.ClusterCronJobPolicy) *ClusterPolicy {
	p := &ClusterPolicy{Name: in.Name, Spec: in.Spec, created: seconds(&in.CreationTimestamp)}
	for _, holiday := range in.Spec.Except {
		p.except = append(p.except, v1alpha1.Exception{Date: holiday.Date, From: holiday.From, To: holiday.To})
	}
	var err error
	p.scope, err = parseScope(&in.Spec.Scope)
	if err == nil {
		_, err = parseCalendar(&v1alpha1.Calendar{Except: p.except})
	}
	if err != nil {
		p.Problem = "spec." + err.Error()
	}
	return p
}

// Selects reports whether the policy applies to a CronJob.
func (p *ClusterPolicy) Selects(cronJob Subject) bool {
	return p.Problem == "" && p.scope.selects(cronJob)
}

func (p *ClusterPolicy) ref() string { return ClusterPolicyKind + p.Name }

// Subject is what the cluster's kinds select a CronJob by.
type Subject struct {
	Name                    string
	Labels, NamespaceLabels labels.Set
}

type scope struct {
	namespaces, cronJobs labels.Selector
}

func parseScope(in *v1alpha1.Scope) (s scope, err error) {
	s = scope{namespaces: labels.Everything(), cronJobs: labels.Everything()}
	if in.NamespaceSelector != nil {
		if s.namespaces, err = parseSelector(in.NamespaceSelector); err != nil {
			return s, fmt.Errorf("namespaceSelector: %w", err)
		}
	}
	if in.Selector != nil {
		if s.cronJobs, err = parseSelector(in.Selector); err != nil {
			return s, fmt.Errorf("selector: %w", err)
		}
	}
	return s, nil
}

func (s scope) selects(cronJob Subject) bool {
	return s.namespaces.Matches(cronJob.NamespaceLabels) && s.cronJobs.Matches(cronJob.Labels)
}
