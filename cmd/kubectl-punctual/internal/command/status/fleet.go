package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/terminal"
	"github.com/punctual-cron/punctual/internal/policy"
)

// fleet is the cluster's own kinds. One that is invalid is a finding, and is listed here only if it still has an effect.
type fleet struct {
	ClusterPolicies []string `json:"clusterPolicies,omitempty"`
	// Freezes are in force or to come.
	Freezes []cronjob.Freeze `json:"freezes,omitempty"`
	// Frozen counts the CronJobs that a freeze holds. Their ledgers tell even where the freezes cannot be read.
	Frozen int `json:"frozen"`
	// Unread says what could not be read.
	Unread string `json:"unread,omitempty"`
}

func fleetOf(seen *evidence, now time.Time) (f fleet) {
	if seen.fleet.Unread != nil {
		f.Unread = seen.fleet.Unread.Error()
	}
	for i := range seen.fleet.Policies {
		if p := policy.Decode(&seen.fleet.Policies[i]); len(p.Errors) == 0 {
			f.ClusterPolicies = append(f.ClusterPolicies, p.Name)
		}
	}
	f.Freezes = seen.fleet.PendingFreezes(now)
	if len(f.Freezes) == 0 && f.Unread == "" {
		return f
	}
	for i := range seen.views {
		if seen.views[i].Explain(now).FreezeAt(now) != nil {
			f.Frozen++
		}
	}
	return f
}

func checkFleet(seen *evidence, now time.Time) (found []finding) {
	for _, object := range slices.Concat(seen.fleet.Policies, seen.fleet.Freezes) {
		if parsed := policy.Decode(&object); len(parsed.Errors) > 0 {
			found = append(found, finding{warning, "ClusterObjectInvalid", describeInvalid(parsed)})
		}
	}
	if len(seen.fleet.Freezes) == 0 {
		return found
	}
	var notHeld []*cronjob.View
	for i := range seen.views {
		if v := &seen.views[i]; v.EscapesFreeze(now) {
			notHeld = append(notHeld, v)
		}
	}
	if len(notHeld) > 0 {
		found = append(found, finding{warning, "FreezeIgnored", fmt.Sprintf(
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

// text is empty if there is nothing to say.
func (f *fleet) text(now time.Time) string {
	var sentences []string
	if f.Unread != "" {
		sentences = append(sentences, "Not known: "+f.Unread+".")
	}
	if len(f.ClusterPolicies) > 0 {
		sentences = append(sentences, "Cluster policies: "+terminal.Some(f.ClusterPolicies)+".")
	}
	var freezes []string
	for _, freeze := range f.Freezes {
		freezes = append(freezes, freeze.Text(time.UTC, now))
	}
	if len(freezes) > 0 {
		sentences = append(sentences, terminal.Some(freezes)+".")
	}
	if f.Frozen > 0 {
		sentences = append(sentences, "Frozen now: "+terminal.Count(f.Frozen, "CronJob")+".")
	}
	return strings.Join(sentences, " ")
}
