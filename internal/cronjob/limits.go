package cronjob

import (
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/internal/explain"
	"github.com/punctual-cron/punctual/internal/policy"
	"github.com/punctual-cron/punctual/internal/words"
)

// SharedLimit is a maxActiveTotal as the commands print it. Its JSON only ever gains fields.
type SharedLimit struct {
	// By is the policy, as KIND/NAME. Namespace is left out for a cluster policy.
	By        string `json:"by"`
	Namespace string `json:"namespace,omitempty"`
	// Max is left out if only a ledger tells of the limit.
	Max  int  `json:"max,omitempty"`
	Full bool `json:"full"`
	// Jobs are the unfinished ones that were counted, as NAMESPACE/NAME.
	Jobs []string `json:"jobs,omitempty"`
}

func isClusterLimit(limit policy.SharedLimit) bool {
	return limit.By.Kind == policy.KindClusterPolicy
}

// SharedLimits returns those that a CronJob counts toward, as they would be without some of its Jobs.
func SharedLimits(v *View, e *explain.Explanation, leaving ...string) (limits []SharedLimit) {
	all := e.SharedLimits()
	if e.FullLimit != (policy.Source{}) && !slices.ContainsFunc(all, func(l policy.SharedLimit) bool { return l.By == e.FullLimit }) {
		all = append(slices.Clip(all), policy.SharedLimit{By: e.FullLimit})
	}
	for _, in := range all {
		limit := SharedLimit{By: in.By.String(), Max: in.Max}
		if !isClusterLimit(in) {
			limit.Namespace = v.CronJob.Namespace
		}
		for _, job := range e.JobsToward(in) {
			if job.Namespace != v.CronJob.Namespace || !slices.Contains(leaving, job.Name) {
				limit.Jobs = append(limit.Jobs, job.String())
			}
		}
		limit.Full = in.Max > 0 && len(limit.Jobs) >= in.Max || in.By == e.FullLimit && len(leaving) == 0
		limits = append(limits, limit)
	}
	return limits
}

// FullLimit returns one that leaves no room for a manual Job once some of the CronJob's Jobs have left, or nil.
func FullLimit(v *View, e *explain.Explanation, leaving ...string) *SharedLimit {
	for _, limit := range SharedLimits(v, e, leaving...) {
		if limit.Full {
			return &limit
		}
	}
	return nil
}

// Text says how full the limit is, and with which Jobs. It fits after "the".
func (l *SharedLimit) Text() string {
	text := "maxActiveTotal of " + l.By
	switch {
	case l.Max == 0:
		return text + " is reached"
	case l.Full:
		text += fmt.Sprintf(" (%d) is reached", l.Max)
	default:
		text += fmt.Sprintf(" (%d) has room", l.Max)
	}
	if len(l.Jobs) > 0 {
		text += fmt.Sprintf(", with %s: %s", words.Count(len(l.Jobs), "unfinished Job"), words.Some(l.Jobs))
	}
	return text
}

// SharedLimitScope returns the namespace whose Jobs count toward a CronJob's shared
// limits, or "" for all. It returns false if there is no such limit.
func SharedLimitScope(v *View, now time.Time) (namespace string, limited bool) {
	limits := v.Explain(now).SharedLimits()
	if slices.ContainsFunc(limits, isClusterLimit) {
		return metav1.NamespaceAll, true
	}
	return v.CronJob.Namespace, len(limits) > 0
}

// CountSharedJobs tells the view of the Jobs that fill its shared limits. The
// members come from one call of NewViews, and cover the view's namespace.
func (v *View) CountSharedJobs(members []View) {
	if len(members) == 0 {
		return
	}
	counted := *v.rules
	// The members' rules have the labels of their namespaces, which a selector may need.
	if all := members[0].rules; all.fleetUnread == nil {
		counted = *all
	}
	var cronJobs []batchv1.CronJob
	var jobs []batchv1.Job
	for i := range members {
		if member := &members[i]; len(member.Jobs) > 0 {
			cronJobs, jobs = append(cronJobs, *member.CronJob), append(jobs, member.Jobs...)
		}
	}
	counted.withFleet, counted.withoutFleet = counted.withFleet.WithJobs(cronJobs, jobs), counted.withoutFleet.WithJobs(cronJobs, jobs)
	v.rules = &counted
}
