package state

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/internal/policy"
)

// Policy is all that is kept of a CronJobPolicy, a ClusterCronJobPolicy or a
// CronJobFreeze. It is never changed once made.
type Policy struct {
	Key        queue.Key
	Version    string
	Generation int64

	policy.Object
}

// NewPolicy parses an object of any of the three kinds.
func NewPolicy(in *unstructured.Unstructured) *Policy {
	return &Policy{
		Key:     queue.Key{Namespace: in.GetNamespace(), UID: in.GetUID()},
		Version: in.GetResourceVersion(), Generation: in.GetGeneration(), Object: policy.Decode(in),
	}
}
