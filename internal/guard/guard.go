// Package guard finds the admission policies that keep the built-in controller out of the
// namespaces with v1alpha1.TakeOverLabel. That label has an effect only while there is one.
package guard

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// Selector selects those policies and their bindings.
const Selector = v1alpha1.GuardLabel + "=true"

// List returns the labelled policies that a labelled binding enforces.
func List(ctx context.Context, client kubernetes.Interface) ([]admissionv1.ValidatingAdmissionPolicy, error) {
	api, labelled := client.AdmissionregistrationV1(), metav1.ListOptions{LabelSelector: Selector}
	policies, err := api.ValidatingAdmissionPolicies().List(ctx, labelled)
	if apierrors.IsNotFound(err) {
		// A cluster may turn this API off.
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("listing ValidatingAdmissionPolicies: %w", err)
	}
	bindings, err := api.ValidatingAdmissionPolicyBindings().List(ctx, labelled)
	if err != nil {
		return nil, fmt.Errorf("listing ValidatingAdmissionPolicyBindings: %w", err)
	}
	enforced := sets.New[string]()
	for i := range bindings.Items {
		if spec := &bindings.Items[i].Spec; slices.Contains(spec.ValidationActions, admissionv1.Deny) {
			enforced.Insert(spec.PolicyName)
		}
	}
	return slices.DeleteFunc(policies.Items, func(policy admissionv1.ValidatingAdmissionPolicy) bool { return !enforced.Has(policy.Name) }), nil
}
