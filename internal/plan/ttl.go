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

// RaiseTTL keeps Kubernetes from deleting a Job for a week more. Until its slot and its outcome are
// stored, the Job is all that tells of them: without it the slot would run again.
func RaiseTTL(job *batchv1.Job) {
	if own, state := readTTL(job); state == ttlOwn {
		metav1.SetMetaDataAnnotation(&job.ObjectMeta, TTLAnnotation, strconv.Itoa(int(own)))
		job.Spec.TTLSecondsAfterFinished = new(own + ttlRaise)
	}
}

type ttlState uint8

const (
	// ttlLeftAlone is a Job with no TTL, one that cannot be raised, or one that was changed after it was raised.
	ttlLeftAlone ttlState = iota
	ttlOwn
	ttlRaised
)

func readTTL(job *batchv1.Job) (own int32, _ ttlState) {
	ttl := job.Spec.TTLSecondsAfterFinished
	noted, wasRaised := job.Annotations[TTLAnnotation]
	switch {
	case ttl == nil:
		return 0, ttlLeftAlone
	case !wasRaised && *ttl <= math.MaxInt32-ttlRaise:
		return *ttl, ttlOwn
	case *ttl >= ttlRaise && noted == strconv.Itoa(int(*ttl-ttlRaise)):
		return *ttl - ttlRaise, ttlRaised
	default:
		return 0, ttlLeftAlone
	}
}

// OwnTTL is the template's TTL, for a Job in Plan.RaiseTTL or Plan.RestoreTTL.
func (j *Job) OwnTTL() int32 { return j.detail().ownTTL }

// HasRaisedTTL reports whether the Job has yet to get that back.
func (j *Job) HasRaisedTTL() bool { return j.detail().ttl == ttlRaised && j.deletable() }

// listTTLs protects each manual Job while it runs, and lets Kubernetes delete the Jobs that Punctual itself could, and does not.
func listTTLs(in *Input, out *Plan, now time.Time) {
	for _, job := range in.JobsWhere(func(job *Job) bool { return job.detail().ttl != ttlLeftAlone && job.deletable() }) {
		expiry := job.Finished.Add(time.Duration(job.OwnTTL()) * time.Second)
		switch {
		case job.Outcome == Unfinished:
			if job.Manual && !job.Uncontrolled && !job.HasRaisedTTL() && !job.TTLRefused {
				out.RaiseTTL = append(out.RaiseTTL, job.Ref())
			}
		case !job.HasRaisedTTL(), slices.Contains(out.Prune, job.Ref()):
		case in.History.Lacks.Has(job.UID) && expiry.After(now):
			out.wakeBy(expiry, now) // until then the history need not hurry
		case !isLock(job, out, now):
			out.RestoreTTL = append(out.RestoreTTL, job.Ref())
		}
	}
}
