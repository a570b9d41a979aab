package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/schedule"
)

// Fleet is a CronJob's own policies, merged with the cluster policies and freezes that
// select the CronJob. It is never changed once made, so CronJobs can share one.
type Fleet struct {
	// Freezes may be over, or still to come.
	Freezes []*Freeze
	// Sources names the cluster policies behind each field that they have set, as KIND/NAME.
	Sources map[string]string

	settings v1alpha1.CronJobPolicySpec
	calendar schedule.Calendar
	// maxTimeout is 0 if there is no limit.
	maxTimeout time.Duration
	limits     []SharedLimit
}

// SharedLimit is one policy's maxActiveTotal.
type SharedLimit struct {
	// Namespace is "" for a cluster policy. By is the policy, as KIND/NAME.
	Namespace, By string
	Max           int
}

// newFleet merges what selects one CronJob. Its own policy may be nil.
func newFleet(own *Policy, policies []*ClusterPolicy, freezes []*Freeze) *Fleet {
	f := &Fleet{Sources: map[string]string{}}
	f.Freezes = slices.SortedFunc(slices.Values(freezes), func(a, b *Freeze) int { return strings.Compare(a.Name, b.Name) })
	if own != nil {
		f.settings, f.calendar = own.Spec, own.calendar
	}
	oldestFirst := slices.SortedFunc(slices.Values(policies), func(a, b *ClusterPolicy) int {
		return cmp.Or(a.created.Compare(b.created), strings.Compare(a.Name, b.Name))
	})
	for _, policy := range oldestFirst {
		f.applyDefaults(policy)
	}
	for _, policy := range oldestFirst {
		f.applyLimits(policy)
		f.addDates(policy)
	}
	f.limits = sharedLimits(own, oldestFirst)
	// Only the CronJob's own policy can make this fail, and that one holds the CronJob.
	if calendar, err := parseCalendar(&f.settings.Calendar); err == nil {
		f.calendar = calendar
	}
	return f
}

func (f *Fleet) applyDefaults(policy *ClusterPolicy) {
	own, defaults := &f.settings, &policy.Spec.Defaults
	for field, taken := range map[string]bool{
		"spread":              setIfUnset(&own.Spread, defaults.Spread),
		"maxActive":           setIfUnset(&own.MaxActive, defaults.MaxActive),
		"timeout":             setIfUnset(&own.Timeout, defaults.Timeout),
		"startTimeout":        setIfUnset(&own.StartTimeout, defaults.StartTimeout),
		"priority":            setIfUnset(&own.Priority, defaults.Priority),
		"stopAfterFailures":   setIfUnset(&own.StopAfterFailures, defaults.StopAfterFailures),
		"expectSuccessWithin": setIfUnset(&own.ExpectSuccessWithin, defaults.ExpectSuccessWithin),
	} {
		if taken {
			f.Sources[field] = policy.ref()
		}
	}
	// An empty list is set: it turns the default off.
	if own.Notify == nil && defaults.Notify != nil {
		own.Notify, f.Sources["notify"] = defaults.Notify, policy.ref()
	}
}

func setIfUnset[T comparable](field *T, value T) bool {
	var unset T
	if *field != unset || value == unset {
		return false
	}
	*field = value
	return true
}

func (f *Fleet) applyLimits(policy *ClusterPolicy) {
	own, limits := &f.settings, &policy.Spec.Limits
	if most := limits.MaxActive; most > 0 && (own.MaxActive == 0 || own.MaxActive > most) {
		own.MaxActive, f.Sources["maxActive"] = most, policy.ref()
	}
	if most := limits.Priority; most != nil && ptr.Deref(own.Priority, 0) > *most {
		own.Priority, f.Sources["priority"] = most, policy.ref()
	}
	most := ptr.Deref(limits.Timeout, metav1.Duration{}).Duration
	if most > 0 && (f.maxTimeout == 0 || f.maxTimeout > most) {
		f.maxTimeout, f.Sources["limits.timeout"] = most, policy.ref()
	}
	if most > 0 && (own.Timeout == nil || own.Timeout.Duration > most) {
		own.Timeout, f.Sources["timeout"] = limits.Timeout, policy.ref()
	}
}

func (f *Fleet) addDates(policy *ClusterPolicy) {
	known := len(f.settings.Except)
	mergeExcept(&f.settings, &policySpec{Calendar: v1alpha1.Calendar{Except: policy.except}})
	if len(f.settings.Except) > known {
		f.Sources["except"] = strings.TrimPrefix(f.Sources["except"]+", "+policy.ref(), ", ")
	}
}

// sharedLimits puts the CronJob's own first and then the narrowest, since a hold names the first that is full.
func sharedLimits(own *Policy, policies []*ClusterPolicy) []SharedLimit {
	var limits []SharedLimit
	for _, policy := range policies {
		if total := policy.Spec.MaxActiveTotal; total > 0 {
			limits = append(limits, SharedLimit{By: policy.ref(), Max: int(total)})
		}
	}
	slices.SortFunc(limits, func(a, b SharedLimit) int { return cmp.Or(cmp.Compare(a.Max, b.Max), strings.Compare(a.By, b.By)) })
	if own == nil {
		return limits
	}
	return slices.Concat(own.limits, limits)
}
