package controller_test

import (
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

func TestNothingStartsWhileFreezesCannotBeRead(t *testing.T) {
	eachUncheckedWorld(t, all, func(w *world) {
		client := dynamicfake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), map[schema.GroupVersionResource]string{
			v1alpha1.PolicyResource: "List", v1alpha1.ClusterPolicyResource: "List", v1alpha1.FreezeResource: "List",
			{Version: "v1", Resource: "namespaces"}:                                               "List",
			{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}: "List",
		})
		var denied atomic.Bool
		client.PrependReactor("list", v1alpha1.FreezeResource.Resource, func(clienttesting.Action) (bool, runtime.Object, error) {
			return denied.Load(), nil, errQuota
		})
		// A watch outlives the right to it, so the test ends the first one.
		first, begun := watch.NewFake(), atomic.Bool{}
		client.PrependWatchReactor(v1alpha1.FreezeResource.Resource, func(clienttesting.Action) (bool, watch.Interface, error) {
			if denied.Load() {
				return true, nil, errQuota
			}
			return !begun.Swap(true), first, nil
		})
		w.options.PolicyClient = client
		w.add("1,2 0 * * *")
		w.run()
		w.until(minute + 20*second)
		denied.Store(true)
		first.Stop()
		w.until(5 * minute)
		equal(w, "Jobs without the right", len(w.Jobs()), 1)
		denied.Store(false)
		w.until(5*minute + 20*second)
		equal(w, "Jobs with it", len(w.Jobs()), 2)
	})
}
