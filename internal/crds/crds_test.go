package crds_test

import (
	"context"
	"fmt"
	"os"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/punctual-cron/punctual/internal/crds"
)

// serving has the revisions of the first few of crds.Resources.
type serving []int

func (s serving) ServerResourcesForGroupVersionWithContext(context.Context, string) (*metav1.APIResourceList, error) {
	if len(s) == 0 {
		return nil, apierrors.NewNotFound(schema.GroupResource{}, "")
	}
	list := &metav1.APIResourceList{}
	for i, revision := range s {
		served := metav1.APIResource{Name: crds.Resources[i].Resource, Categories: []string{"all"}}
		if revision > 0 {
			served.Categories = append(served.Categories, fmt.Sprint("punctual-schema-", revision))
		}
		list.APIResources = append(list.APIResources, served)
	}
	return list, nil
}

func TestOnlyOlderOrPartialCRDsCountAsSkipped(t *testing.T) {
	const now = crds.Revision
	for name, test := range map[string]struct {
		served            serving
		missing, outdated int
		skipped           bool
	}{
		"none":             {nil, 4, 0, false},
		"current":          {serving{now, now, now, now}, 0, 0, false},
		"after a rollback": {serving{now + 10, now + 10, now + 10, now + 10}, 0, 0, false},
		"one is old":       {serving{now, now - 1, now, now}, 0, 1, true},
		"kinds are absent": {serving{now}, 3, 0, true},
	} {
		state, err := crds.Check(t.Context(), test.served)
		if err != nil || len(state.Missing) != test.missing || len(state.Outdated) != test.outdated || state.Skipped() != test.skipped {
			t.Errorf("%s: got %+v and the error %v", name, state, err)
		}
	}
}

func TestEveryCRDHasTheRevision(t *testing.T) {
	for _, resource := range crds.Resources {
		text, err := os.ReadFile("../../deploy/crds/" + resource.Group + "_" + resource.Resource + ".yaml")
		if err != nil {
			t.Fatal(err)
		}
		var crd struct {
			Spec struct{ Names struct{ Categories []string } }
		}
		if err := yaml.Unmarshal(text, &crd); err != nil || crds.RevisionOf(crd.Spec.Names.Categories) != crds.Revision {
			t.Errorf("%s has the categories %q, and the error is %v", resource.Resource, crd.Spec.Names.Categories, err)
		}
	}
}
