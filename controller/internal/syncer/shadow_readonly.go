package syncer

import (
	"context"
	"errors"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

var errReadOnly = errors.New("a shadow writes nothing")

// becomeShadow drops the means to write, so that no bug can, whatever the role allows.
func (s *Syncer) becomeShadow() {
	s.shadow, s.API = newTally(), readOnly{s.API}
	if s.PolicyAPI != nil {
		s.PolicyAPI = readOnlyPolicies{s.PolicyAPI}
	}
}

// reader is the part of API that changes nothing. A request that is added to API
// does not compile until it is listed here or refused below.
type reader interface {
	ListCronJobs(ctx context.Context, each func(*batchv1.CronJob)) (string, error)
	ListJobs(ctx context.Context, each func(*batchv1.Job)) (string, error)
	GetCronJob(ctx context.Context, namespace, name string) (*batchv1.CronJob, error)
	GetJob(ctx context.Context, namespace, name string) (*batchv1.Job, error)
}

type readOnly struct{ reader }

func (readOnly) PatchCronJobStatus(context.Context, string, string, []byte) (*batchv1.CronJob, error) {
	return nil, errReadOnly
}

func (readOnly) CreateJob(context.Context, *batchv1.Job, ...corev1.EnvVar) (*batchv1.Job, error) {
	return nil, errReadOnly
}

func (readOnly) ClaimJob(context.Context, string, string, types.UID, types.UID) (*batchv1.Job, error) {
	return nil, errReadOnly
}

func (readOnly) DeleteJob(context.Context, string, string, types.UID, metav1.DeletionPropagation) error {
	return errReadOnly
}

func (readOnly) CreateEvent(context.Context, *corev1.Event) error { return errReadOnly }

type policyReader interface {
	ListPolicies(ctx context.Context, each func(*unstructured.Unstructured)) (string, error)
}

type readOnlyPolicies struct{ policyReader }

func (readOnlyPolicies) PatchPolicyStatus(context.Context, string, string, []byte) (*unstructured.Unstructured, error) {
	return nil, errReadOnly
}
