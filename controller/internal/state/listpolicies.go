package state

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller/internal/queue"
)

func (l Lister) listPolicies(ctx context.Context) error {
	resources := []schema.GroupVersionResource{v1alpha1.PolicyResource}
	if l.ClusterKinds {
		resources = append(resources, v1alpha1.ClusterPolicyResource, v1alpha1.FreezeResource)
	}
	for _, resource := range resources {
		if err := l.replacePolicies(ctx, resource); err != nil {
			return fmt.Errorf("listing %s: %w", resource.Resource, err)
		}
	}
	return l.replaceNamespaces(ctx)
}

// replacePolicies takes only NotFound for absence. After any other error a policy may exist.
func (l Lister) replacePolicies(ctx context.Context, resource schema.GroupVersionResource) error {
	var policies []*Policy
	version, err := l.PolicyAPI.ListUntyped(ctx, resource, func(in *unstructured.Unstructured) { policies = append(policies, NewPolicy(in)) })
	switch {
	case apierrors.IsNotFound(err):
		policies, version = nil, ""
	case err != nil:
		return err
	}
	t := l.Table
	var deleted []queue.Key
	t.locked(func() {
		changed, removed := t.chooser.index(resource).replace(policies, version, t.deletedWhileListing)
		t.chooseAgain(changed)
		deleted = removed
	})
	for _, key := range deleted {
		l.Enqueue(key)
	}
	return nil
}

// replaceNamespaces makes no request while nothing could select them.
func (l Lister) replaceNamespaces(ctx context.Context) error {
	t, needed := l.Table, false
	t.locked(func() { needed = t.chooser.hasClusterKinds() })
	if !needed {
		return nil
	}
	var namespaces []*Namespace
	version, err := l.PolicyAPI.ListUntyped(ctx, NamespaceResource, func(in *unstructured.Unstructured) { namespaces = append(namespaces, NewNamespace(in)) })
	if err != nil {
		return fmt.Errorf("listing namespaces: %w", err)
	}
	t.locked(func() { t.chooseAgain(t.chooser.namespaces.replace(namespaces, version)) })
	return nil
}
