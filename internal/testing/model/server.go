// Package model is an API server in memory, for tests. Unlike the fake
// clientset it has UIDs, resource versions, conflicts, preconditions, a status
// subresource and managedFields times.
//
// Stored objects are never changed in place. Callers must not change them either.
package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/testing/invariant"
)

// Server is a store, and the two sides that write to it.
type Server struct {
	*store
	controllerAPI
	users
}

// controllerAPI has the calls that the controller makes. The history marks its writes as Ours.
type controllerAPI struct{ *store }

// users acts as a user or the Job controller would.
type users struct{ *store }

// store keeps the objects, and every change to them.
type store struct {
	clock clock.PassiveClock

	mu              sync.Mutex // guards all below
	changed         *sync.Cond
	cronJobs        map[types.NamespacedName]*batchv1.CronJob
	jobs            map[types.NamespacedName]*batchv1.Job
	policies        map[types.NamespacedName]*v1alpha1.CronJobPolicy
	histories       map[types.NamespacedName]*v1alpha1.CronJobHistory
	clusterPolicies map[types.NamespacedName]*v1alpha1.ClusterCronJobPolicy
	freezes         map[types.NamespacedName]*v1alpha1.CronJobFreeze
	namespaces      map[types.NamespacedName]*corev1.Namespace
	// pods is by the UID of their Job.
	pods     map[types.UID][]corev1.Pod
	events   []*corev1.Event
	refusals map[Write]error
	// changes is the whole history. A change's resource version is its index plus 2, less rewound.
	changes []invariant.Change
	// rewound is what restores have taken off the resource versions, and created counts the objects ever made.
	rewound, created int
}

// NewServer returns an empty server.
func NewServer(clk clock.PassiveClock) *Server {
	s := &store{clock: clk, cronJobs: map[types.NamespacedName]*batchv1.CronJob{}, jobs: map[types.NamespacedName]*batchv1.Job{}}
	s.policies = map[types.NamespacedName]*v1alpha1.CronJobPolicy{}
	s.histories, s.pods = map[types.NamespacedName]*v1alpha1.CronJobHistory{}, map[types.UID][]corev1.Pod{}
	s.clusterPolicies, s.freezes = map[types.NamespacedName]*v1alpha1.ClusterCronJobPolicy{}, map[types.NamespacedName]*v1alpha1.CronJobFreeze{}
	s.namespaces = map[types.NamespacedName]*corev1.Namespace{}
	s.refusals = map[Write]error{}
	s.changed = sync.NewCond(&s.mu)
	return &Server{s, controllerAPI{s}, users{s}}
}

// Changes returns the history so far.
func (s *store) Changes() []invariant.Change {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.changes)
}

// Mark adds something other than a write to the history.
func (s *store) Mark(change invariant.Change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.commit(change)
}

// CronJobs returns all CronJobs, by namespace and name.
func (s *store) CronJobs() []*batchv1.CronJob {
	s.mu.Lock()
	defer s.mu.Unlock()
	return sorted(s.cronJobs)
}

// Jobs returns all Jobs, by namespace and name.
func (s *store) Jobs() []*batchv1.Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return sorted(s.jobs)
}

// Events returns all events, oldest first.
func (s *store) Events() []*corev1.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.events)
}

func sorted[T metav1.Object](objects map[types.NamespacedName]T) []T {
	return slices.SortedFunc(maps.Values(objects), func(a, b T) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
}

func nameOf(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

// version is that of the latest change.
func (s *store) version() string { return strconv.Itoa(len(s.changes) + 1 - s.rewound) }

func (s *store) now() metav1.Time { return metav1.Unix(s.clock.Now().Unix(), 0) }

// admit gives a new object what the API server would.
func (s *store) admit(meta *metav1.ObjectMeta) {
	s.created++
	meta.UID = types.UID(fmt.Sprintf("uid-%06d", s.created))
	meta.Generation = 1
	if meta.CreationTimestamp.IsZero() {
		meta.CreationTimestamp = s.now()
	}
}

// commit takes ownership of the change's object.
func (s *store) commit(change invariant.Change) {
	change.Time = s.clock.Now()
	s.changes = append(s.changes, change)
	switch {
	case change.CronJob != nil:
		put(s.cronJobs, change.CronJob, s.version(), change.Kind)
	case change.Job != nil:
		put(s.jobs, change.Job, s.version(), change.Kind)
	case change.Policy != nil:
		put(s.policies, change.Policy, s.version(), change.Kind)
	case change.ClusterPolicy != nil:
		put(s.clusterPolicies, change.ClusterPolicy, s.version(), change.Kind)
	case change.Freeze != nil:
		put(s.freezes, change.Freeze, s.version(), change.Kind)
	case change.Namespace != nil:
		put(s.namespaces, change.Namespace, s.version(), change.Kind)
	case change.History != nil:
		put(s.histories, change.History, s.version(), change.Kind)
	}
	s.changed.Broadcast()
}

func put[T metav1.Object](objects map[types.NamespacedName]T, object T, version string, kind invariant.Kind) {
	object.SetResourceVersion(version)
	if kind == invariant.Deleted {
		delete(objects, nameOf(object))
	} else {
		objects[nameOf(object)] = object
	}
}
