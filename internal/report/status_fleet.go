package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/punctual-cron/punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/internal/policy"
)

// Fleet is the cluster's own kinds. One that is invalid is a finding, and is listed here only if it still has an effect.
type Fleet struct {
	ClusterPolicies []string `json:"clusterPolicies,omitempty"`
	// Freezes are in force or to come.
	Freezes []cronjob.Freeze `json:"freezes,omitempty"`
	// Frozen counts the CronJobs that a freeze holds. Their ledgers tell even where the freezes cannot be read.
	Frozen int `json:"frozen"`
	// Unread says what could not be read.
	Unread string `json:"unread,omitempty"`
}

func fleetOf(in *StatusInput, now time.Time) (f Fleet) {
	if in.Fleet.Unread != nil {
		f.Unread = in.Fleet.Unread.Error()
	}
	for i := range in.Fleet.Policies {
		if p := policy.Decode(&in.Fleet.Policies[i]); len(p.Errors) == 0 {
			f.ClusterPolicies = append(f.ClusterPolicies, p.Name)
		}
	}
	f.Freezes = in.Fleet.PendingFreezes(now)
	if len(f.Freezes) == 0 && f.Unread == "" {
		return f
	}
	for i := range in.Views {
		if in.Views[i].Explain(now).FreezeAt(now) != nil {
			f.Frozen++
		}
	}
	return f
}

func checkFleet(in *StatusInput, now time.Time) (found []Finding) {
	for _, object := range slices.Concat(in.Fleet.Policies, in.Fleet.Freezes) {
		if parsed := policy.Decode(&object); len(parsed.Errors) > 0 {
			found = append(found, Finding{Warning, "ClusterObjectInvalid", describeInvalid(parsed)})
		}
	}
	if len(in.Fleet.Freezes) == 0 {
		return found
	}
	var notHeld []*cronjob.View
	for i := range in.Views {
		if v := &in.Views[i]; v.EscapesFreeze(now) {
			notHeld = append(notHeld, v)
		}
	}
	if len(notHeld) > 0 {
		found = append(found, Finding{Warning, "FreezeIgnored", fmt.Sprintf(
			"A freeze cannot stop %s, because the built-in controller and a Punctual with --namespace ignore freezes. Use suspend.", some(notHeld))})
	}
	return found
}

func describeInvalid(o policy.Object) string {
	if o.Freeze != nil && !o.Freeze.Ignored {
		return fmt.Sprintf("%s is invalid: %s. Correct it, or end it with unfreeze.", o.Source(), o.Problem())
	}
	return fmt.Sprintf("%s is invalid, so Punctual ignores it: %s.", o.Source(), o.Problem())
}
