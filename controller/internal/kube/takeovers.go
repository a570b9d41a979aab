package kube

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller/internal/state"
)

// The label selectors of what a take-over depends on.
const (
	TakenOverSelector = v1alpha1.TakeOverLabel + "=" + v1alpha1.TakeOverTrue
	GuardSelector     = v1alpha1.GuardLabel + "=true"
)

// ListTakeOvers reads the labelled namespaces and the guard consistently.
func ListTakeOvers(ctx context.Context, client kubernetes.Interface) (state.TakeOvers, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	namespaces, err := client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{LabelSelector: TakenOverSelector})
	if err != nil {
		return state.TakeOvers{}, fmt.Errorf("listing Namespaces: %w", err)
	}
	guards, err := ListGuards(ctx, client)
	if err != nil {
		return state.TakeOvers{}, err
	}

	takeOvers := state.TakeOvers{Namespaces: sets.New[string]()}
	for i := range namespaces.Items {
		takeOvers.Namespaces.Insert(namespaces.Items[i].Name)
	}
	for i := range guards {
		takeOvers.Guard.Version += fmt.Sprintf("%s/%d ", guards[i].UID, guards[i].Generation)
	}
	return takeOvers, nil
}

// ListGuards returns the labelled policies that a labelled binding enforces.
func ListGuards(ctx context.Context, client kubernetes.Interface) ([]admissionv1.ValidatingAdmissionPolicy, error) {
	api, labelled := client.AdmissionregistrationV1(), metav1.ListOptions{LabelSelector: GuardSelector}
	policies, err := api.ValidatingAdmissionPolicies().List(ctx, labelled)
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
