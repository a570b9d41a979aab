package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/terminal"
	"github.com/punctual-cron/punctual/internal/explain"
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
		if policy := &seen.fleet.Policies[i]; explain.ValidateClusterObject(policy) == nil {
			f.ClusterPolicies = append(f.ClusterPolicies, policy.GetName())
		}
	}
	f.Freezes = seen.fleet.PendingFreezes(now)
	if len(f.Freezes) == 0 && f.Unread == "" {
		return f
	}
	for i := range seen.views {
		if _, frozen := seen.views[i].Explain(now).FreezeAt(now); frozen {
			f.Frozen++
		}
	}
	return f
}

func checkFleet(seen *evidence, now time.Time) (found []finding) {
	for _, object := range slices.Concat(seen.fleet.Policies, seen.fleet.Freezes) {
		if err := explain.ValidateClusterObject(&object); err != nil {
			found = append(found, finding{warning, "ClusterObjectInvalid", describeInvalid(&object, err)})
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

func describeInvalid(object *unstructured.Unstructured, problem error) string {
	name := object.GetKind() + "/" + object.GetName()
	if strings.HasPrefix(name, cronjob.FreezeKind) {
		if _, ignored := explain.ReadFreeze(object); !ignored {
			return fmt.Sprintf("%s is invalid: %v. Correct it, or end it with unfreeze.", name, problem)
		}
	}
	return fmt.Sprintf("%s is invalid, so Punctual ignores it: %v.", name, problem)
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
