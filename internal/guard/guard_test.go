package guard

import (
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
)

func TestOnlyAMissingAPIMeansNoGuard(t *testing.T) {
	policies := admissionv1.Resource("validatingadmissionpolicies")
	for refusal, isError := range map[*apierrors.StatusError]bool{
		apierrors.NewNotFound(policies, ""):       false,
		apierrors.NewForbidden(policies, "", nil): true,
	} {
		client := fake.NewClientset()
		client.PrependReactor("list", policies.Resource, func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, refusal })
		if guards, err := List(t.Context(), client); len(guards) > 0 || (err != nil) != isError {
			t.Errorf("after %q there are %d guards, and the error is %v", refusal, len(guards), err)
		}
	}
}
