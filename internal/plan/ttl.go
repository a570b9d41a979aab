package plan

import (
	"math"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TTLAnnotation has the template's ttlSecondsAfterFinished, on a Job that was created with a raised one.
const TTLAnnotation = "punctual.dev/ttl-seconds-after-finished"

const ttlRaise = 7 * 24 * 60 * 60

// RaiseTTL keeps Kubernetes from deleting a new Job for a week more. Until its slot and its outcome are
// stored, the Job is all that tells of them: without it the slot would run again.
func RaiseTTL(job *batchv1.Job) {
	own := job.Spec.TTLSecondsAfterFinished
	if own == nil || *own > math.MaxInt32-ttlRaise {
		return
	}
	metav1.SetMetaDataAnnotation(&job.ObjectMeta, TTLAnnotation, strconv.Itoa(int(*own)))
	job.Spec.TTLSecondsAfterFinished = new(*own + ttlRaise)
}

// ownTTL leaves alone a TTL that someone has changed since it was raised.
func ownTTL(job *batchv1.Job) (seconds int32, isRaised bool) {
	ttl := job.Spec.TTLSecondsAfterFinished
	if ttl == nil || *ttl < ttlRaise || job.Annotations[TTLAnnotation] != strconv.Itoa(int(*ttl-ttlRaise)) {
		return 0, false
	}
	return *ttl - ttlRaise, true
}

// OwnTTL is the template's TTL, for a Job in Plan.RestoreTTL.
func (j *Job) OwnTTL() int32 { return j.detail().ownTTL }

// HasRaisedTTL reports whether the Job has yet to get that.
func (j *Job) HasRaisedTTL() bool { return j.detail().ttlRaised && j.deletable() }

// restoreTTLs lets Kubernetes delete the Jobs that Punctual itself could, and does not.
func restoreTTLs(in *Input, out *Plan, now time.Time) {
	for _, job := range in.JobsWhere(func(job *Job) bool { return job.HasRaisedTTL() && job.Outcome != Unfinished }) {
		if !slices.Contains(out.Prune, job.Ref()) && canLetGo(in, job, out, now) {
			out.RestoreTTL = append(out.RestoreTTL, job.Ref())
		}
	}
}
