// Package crds tells whether a cluster has the CRDs of this version of Punctual.
package crds

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// Revision goes up in each release that changes a CRD. Each CRD has it in a category, such as
// punctual-schema-1, because everyone can discover categories, and only a ClusterRole can read a CRD.
const Revision = 1

const categoryPrefix = "punctual-schema-"

// Apply is the advice for missing and outdated CRDs.
const Apply = "In a clone of this version, run: kubectl apply --server-side --force-conflicts -f deploy/crds"

// SkippedText is what to say when State.Skipped.
const SkippedText = "The CRDs are older than this version of Punctual. " + Apply

// Resources are those that the CRDs define.
var Resources = []schema.GroupVersionResource{
	v1alpha1.PolicyResource, v1alpha1.HistoryResource, v1alpha1.ClusterPolicyResource, v1alpha1.FreezeResource,
}

// Discovery is the part of a discovery client that Check needs.
type Discovery interface {
	ServerResourcesForGroupVersionWithContext(ctx context.Context, groupVersion string) (*metav1.APIResourceList, error)
}

// State names the CRDs that are not as this version needs them. Newer ones, as after a rollback, are fine.
type State struct{ Missing, Outdated []string }

// None reports whether no CRD is installed at all, which is a supported setup.
func (s State) None() bool { return len(s.Missing) == len(Resources) }

// Skipped reports whether an upgrade has left the CRDs behind.
func (s State) Skipped() bool { return !s.None() && len(s.Missing)+len(s.Outdated) > 0 }

// Check needs no right.
func Check(ctx context.Context, discovery Discovery) (State, error) {
	served, err := discovery.ServerResourcesForGroupVersionWithContext(ctx, v1alpha1.SchemeGroupVersion.String())
	if apierrors.IsNotFound(err) {
		served = &metav1.APIResourceList{}
	} else if err != nil {
		return State{}, fmt.Errorf("discovering Punctual's kinds: %w", err)
	}
	var state State
	for _, resource := range Resources {
		name := resource.GroupResource().String()
		switch i := slices.IndexFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource }); {
		case i < 0:
			state.Missing = append(state.Missing, name)
		case RevisionOf(served.APIResources[i].Categories) < Revision:
			state.Outdated = append(state.Outdated, name)
		}
	}
	return state, nil
}

// RevisionOf returns the revision in a CRD's categories, or 0.
func RevisionOf(categories []string) int {
	for _, category := range categories {
		if number, found := strings.CutPrefix(category, categoryPrefix); found {
			revision, _ := strconv.Atoi(number) // anything else counts as none
			return revision
		}
	}
	return 0
}
