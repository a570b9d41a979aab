package patch

import (
	"encoding/json"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan"
)

// ClaimJob returns the strategic merge patch that makes an owner of a Job its controller. The API
// server refuses it if the Job has another UID or has lost that owner, which would leave a bare reference.
func ClaimJob(job, owner types.UID) []byte {
	return fmt.Appendf(nil, `{"metadata":{"uid":%q,"ownerReferences":[{"uid":%q,"controller":true}]}}`, job, owner)
}

// EndJob has the Job controller fail a Job in the ordinary way. That deletes its
// Pods, so the cause goes on the Job in the same write, where a crash cannot lose it.
// This merge patch meets a conflict if the Job has changed, and does nothing while the Job is suspended.
func EndJob(job *batchv1.Job, cause v1alpha1.Cause) ([]byte, error) {
	text, err := json.Marshal(cause)
	if err != nil {
		return nil, err
	}
	type spec struct {
		ActiveDeadlineSeconds int64 `json:"activeDeadlineSeconds"`
	}
	return json.Marshal(struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     spec              `json:"spec"`
	}{
		metav1.ObjectMeta{UID: job.UID, ResourceVersion: job.ResourceVersion, Annotations: map[string]string{plan.CauseAnnotation: string(text)}},
		spec{ActiveDeadlineSeconds: 1},
	})
}

// RaiseTTL returns the merge patch that does to a Job what plan.RaiseTTL does to a new one.
func RaiseTTL(job *plan.Job) []byte {
	raised := batchv1.Job{Spec: batchv1.JobSpec{TTLSecondsAfterFinished: new(job.OwnTTL())}}
	plan.RaiseTTL(&raised)
	return fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:%q}},"spec":{"ttlSecondsAfterFinished":%d}}`,
		job.UID, plan.TTLAnnotation, raised.Annotations[plan.TTLAnnotation], *raised.Spec.TTLSecondsAfterFinished)
}

// RestoreTTL returns the merge patch that gives a Job its own TTL back.
func RestoreTTL(job *plan.Job) []byte {
	return fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{"ttlSecondsAfterFinished":%d}}`, job.UID, job.OwnTTL())
}
