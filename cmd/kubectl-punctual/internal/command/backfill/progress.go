package backfill

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// Annotation is the CronJob annotation that holds a Progress as JSON.
const Annotation = "punctual.dev/backfill"

const (
	// rangesKept holds the annotation to about 2 KiB.
	rangesKept = 16
	// rounds is how many fit in the two characters that a Job's name has left.
	rounds = 36 * 36
)

// Progress says which slots have been backfilled. The Jobs cannot say, since
// history limits delete them. It is stored, so it only ever gains fields.
type Progress struct {
	// UID is the CronJob's, so that a copy does not inherit the progress.
	UID types.UID `json:"uid"`
	// Round gives a slot that is run again a Job of another name.
	Round uint `json:"round,omitempty"`
	// Started covers the slots that got a Job. The range that grew last comes last.
	Started []Range `json:"started,omitempty"`
	// Starting has the slots whose Jobs were asked for, with no answer stored.
	Starting []time.Time `json:"starting,omitempty"`
	// Repeats has the slots that were run again, oldest first.
	Repeats []Repeat `json:"repeats,omitempty"`
}

// Repeat is slots that got another Job in a round.
type Repeat struct {
	Range      // embedded, so that its JSON fields are at this level
	Round uint `json:"round"`
}

// Range includes both of its ends.
type Range struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

func (r Range) has(t time.Time) bool { return !t.Before(r.From) && !t.After(r.To) }

// Read returns a CronJob's progress. It does not take an unreadable one for
// none, which would rerun slots.
func Read(cronJob *batchv1.CronJob) (Progress, error) {
	var p Progress
	if text, ok := cronJob.Annotations[Annotation]; ok {
		if err := json.Unmarshal([]byte(text), &p); err != nil {
			return p, fmt.Errorf("the annotation %s cannot be read; remove it to start again: %w", Annotation, err)
		}
	}
	if p.UID != cronJob.UID {
		p = Progress{UID: cronJob.UID}
	}
	return p, nil
}

// Has reports whether a slot got a Job.
func (p *Progress) Has(slot time.Time) bool {
	return slices.ContainsFunc(p.Started, func(r Range) bool { return r.has(slot) })
}

// InDoubt reports whether a slot may have got a Job.
func (p *Progress) InDoubt(slot time.Time) bool { return slices.ContainsFunc(p.Starting, slot.Equal) }

// Begin notes that a slot's Job is about to be asked for.
func (p *Progress) Begin(slot time.Time) {
	p.Abandon(slot)
	p.Starting = append(p.Starting[max(0, len(p.Starting)-rangesKept+1):], slot.UTC())
}

// Abandon notes that a slot's Job was refused.
func (p *Progress) Abandon(slot time.Time) { p.Starting = slices.DeleteFunc(p.Starting, slot.Equal) }

// Add notes that every slot in a range got a Job.
func (p *Progress) Add(added Range) {
	p.Starting = slices.DeleteFunc(p.Starting, added.has)
	var others []Range
	for _, r := range p.Started {
		if r.To.Before(added.From) || r.From.After(added.To) {
			others = append(others, r)
			continue
		}
		if r.From.Before(added.From) {
			added.From = r.From
		}
		if r.To.After(added.To) {
			added.To = r.To
		}
	}
	others = append(others, Range{added.From.UTC(), added.To.UTC()})
	p.Started = others[max(0, len(others)-rangesKept):]
}

// AddRepeat notes that every slot in a range got another Job.
func (p *Progress) AddRepeat(added Repeat) {
	p.Repeats = slices.DeleteFunc(p.Repeats, func(r Repeat) bool { return added.has(r.From) && added.has(r.To) })
	added.From, added.To = added.From.UTC(), added.To.UTC()
	p.Repeats = append(p.Repeats[max(0, len(p.Repeats)-rangesKept+1):], added)
}

// StartedAfter reports whether a backfill gave a run's slot a later Job.
func (p *Progress) StartedAfter(cronJob string, run *v1alpha1.Run) bool {
	slot := run.Slot.Time
	for _, repeat := range slices.Backward(p.Repeats) {
		if repeat.has(slot) {
			return run.Job != jobName(cronJob, slot, repeat.Round)
		}
	}
	return !run.Manual && p.Has(slot)
}

// Forget lets the slots in a range be run again.
func (p *Progress) Forget(forgotten Range) {
	p.Round++
	p.Starting = slices.DeleteFunc(p.Starting, forgotten.has)
	var kept []Range
	for _, r := range p.Started {
		if r.To.Before(forgotten.From) || r.From.After(forgotten.To) {
			kept = append(kept, r)
			continue
		}
		if r.From.Before(forgotten.From) {
			kept = append(kept, Range{r.From, forgotten.From.Add(-time.Second).UTC()})
		}
		if r.To.After(forgotten.To) {
			kept = append(kept, Range{forgotten.To.Add(time.Second).UTC(), r.To})
		}
	}
	p.Started = kept
}

// JobName adds at most 11 characters to a CronJob's name, which has at most 52.
// The b keeps it from every regular slot's name, which ends in digits alone.
// The slot must be from 1970 to 4400.
func (p *Progress) JobName(cronJob string, slot time.Time) string {
	return jobName(cronJob, slot, p.Round)
}

func jobName(cronJob string, slot time.Time, round uint) string {
	seconds := strconv.FormatInt(slot.Unix(), 36)
	name := cronJob + "-b" + strings.Repeat("0", 7-len(seconds)) + seconds
	if round %= rounds; round > 0 {
		name += strconv.FormatUint(uint64(round), 36)
	}
	return name
}
