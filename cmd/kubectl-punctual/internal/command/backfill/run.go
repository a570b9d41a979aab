package backfill

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cli"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cluster"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/terminal"
	"github.com/punctual-cron/punctual/internal/cronjob"
)

const (
	// giveWay is how long a backfill leaves room to a regular slot. It outlasts a
	// sweep, and ends so that a backfill also works with no controller running.
	giveWay = 15 * time.Second
	// Polls slow down from firstPoll to longestPoll, to spare the API server during a long Job.
	firstPoll, longestPoll = time.Second, 10 * time.Second
	startTimeout           = time.Minute
)

// backfiller is one run of backfill.
type backfiller struct {
	env      *cli.Env
	loader   *cluster.Loader
	view     *cronjob.View
	progress Progress
	bar      *terminal.Bar
	dryRun   bool
	// force ignores freezes and shared limits. warnedOfCount means that the user knows that some Jobs cannot be counted.
	force, warnedOfCount bool
	// latest is as of the beginning, and is read only for --wait and --retry-failed.
	latest             latestRuns
	again, retryFailed bool
	// owes is as of the beginning, so that a slot that the controller starts meanwhile is not run again.
	owes func(slot time.Time) bool
	// waitedFor is the regular slot that did not start within giveWay.
	waitedFor time.Time
}

func (b *backfiller) run(ctx context.Context, slots []time.Time) ([]rerun, error) {
	reruns := []rerun{}
	defer b.bar.Clear()
	// One range covers the slots since the last one skipped, which keeps the annotation small.
	since := slots[0]
	for i, slot := range slots {
		r, err := b.rerun(ctx, Range{From: since, To: slot}, i)
		if err != nil {
			return reruns, err
		}
		if !r.hasJob() {
			since = slot.Add(time.Second)
		}
		reruns = append(reruns, r)
		b.bar.Clear()
		b.env.Printer.Progress(r.text() + "\n")
	}
	return reruns, nil
}

// rerun deals with the slot at the end of a range.
func (b *backfiller) rerun(ctx context.Context, through Range, done int) (rerun, error) {
	slot := through.To
	began, roomSince := b.env.Clock.Now(), time.Time{}
	for {
		name := b.progress.JobName(b.view.CronJob.Name, slot)
		switch {
		case b.retryFailed && b.latest.whyNoRetry(slot) != "":
			return rerun{Slot: slot, Result: b.latest.whyNoRetry(slot)}, nil
		case b.progress.Has(slot) && !b.retryFailed:
			return rerun{Slot: slot, Result: resultAlreadyStarted}, nil
		case slices.ContainsFunc(b.view.Jobs, func(job batchv1.Job) bool { return job.Name == name }):
			return rerun{Slot: slot, Job: name, Result: resultAlreadyStarted}, b.storeStarted(ctx, through)
		case b.progress.InDoubt(slot):
			return rerun{Slot: slot, Result: resultUnknown}, nil
		case b.owes(slot):
			return rerun{Slot: slot, Result: resultOwed}, nil
		case b.dryRun:
			return rerun{Slot: slot, Job: name, Result: resultWouldStart}, nil
		case b.view.CronJob.DeletionTimestamp != nil:
			return rerun{}, errors.New("the CronJob is being deleted")
		}

		now := b.env.Clock.Now()
		full, err := b.checkFleet(ctx, now)
		if err != nil {
			return rerun{}, err
		}
		e := b.view.Explain(now)
		if len(e.InTheWay) > 0 || full != nil || roomSince.IsZero() {
			roomSince = now
		}
		regularWaits := !e.Starting.IsZero() && !e.Starting.Equal(b.waitedFor)
		switch {
		case len(e.InTheWay) > 0:
			b.bar.Show(done, "waiting for "+e.InTheWay[0])
		case full != nil:
			b.bar.Show(done, "waiting for room in "+full.By)
		case regularWaits && now.Sub(roomSince) < giveWay:
			b.bar.Show(done, "letting a regular slot go first")
		default:
			b.waitedFor = e.Starting
			job := b.view.ManualJob(name, slot, now)
			b.bar.Advance(done)
			return rerun{Slot: slot, Job: name, Result: resultStarted}, b.start(ctx, job, through)
		}
		if err := b.env.Sleep(ctx, min(firstPoll+now.Sub(began)/10, longestPoll)); err != nil {
			return rerun{}, err
		}
		if err := b.refresh(ctx); err != nil {
			return rerun{}, err
		}
	}
}

// checkFleet fails in a freeze, which may last for days. It returns a shared limit that has no room, or nil.
func (b *backfiller) checkFleet(ctx context.Context, now time.Time) (*cronjob.SharedLimit, error) {
	if b.force {
		return nil, nil
	}
	if err := b.view.CheckNotFrozen(now); err != nil {
		return nil, err
	}
	if err := b.loader.Client.Fleet().CountSharedJobs(ctx, b.view, now); err != nil && !b.warnedOfCount {
		b.warnedOfCount = true
		b.bar.Clear()
		b.env.Printer.Note("Warning: " + err.Error() + ".")
	}
	return cronjob.FullLimit(b.view, b.view.Explain(now)), nil
}

// start stores its intent first. If the process is killed after the create and
// the Job is then pruned, a repeat must not take the slot for one never started.
func (b *backfiller) start(ctx context.Context, job *batchv1.Job, through Range) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// An interrupt waits for these writes, and so never leaves a slot in doubt.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
	defer cancel()
	if err := b.store(ctx, func(p *Progress) { p.Begin(through.To) }); err != nil {
		return err
	}
	_, err := b.loader.Client.Clientset.BatchV1().Jobs(job.Namespace).Create(ctx, job, metav1.CreateOptions{FieldManager: cronjob.FieldManager})
	var answer apierrors.APIStatus
	if errors.As(err, &answer) && answer.Status().Code < http.StatusInternalServerError {
		return errors.Join(err, b.store(ctx, func(p *Progress) { p.Abandon(through.To) }))
	} else if err != nil {
		return err
	}
	if err := b.storeStarted(ctx, through); err != nil {
		return err
	}
	return b.refresh(ctx)
}

func (b *backfiller) storeStarted(ctx context.Context, through Range) error {
	return b.store(ctx, func(p *Progress) {
		if p.Add(through); b.again || b.retryFailed {
			p.AddRepeat(Repeat{Range: through, Round: p.Round})
		}
	})
}

func (b *backfiller) refresh(ctx context.Context) error {
	v, err := b.loader.One(ctx, b.view.CronJob.Name, b.view.Leases)
	if err != nil {
		return err
	}
	if v.CronJob.UID != b.view.CronJob.UID {
		return cluster.ErrRecreated
	}
	b.view = v
	b.progress, err = Read(v.CronJob)
	return err
}

// store changes the progress without losing what another backfill has added.
func (b *backfiller) store(ctx context.Context, change func(*Progress)) error {
	if b.dryRun {
		change(&b.progress)
		return nil
	}
	current, err := b.loader.Client.CronJob(ctx, b.view.CronJob.Name)
	if err != nil {
		return err
	}
	if current.UID != b.view.CronJob.UID {
		return cluster.ErrRecreated
	}
	return b.loader.Client.Patch(ctx, current, func(before *batchv1.CronJob) (_ *batchv1.CronJob, err error) {
		if b.progress, err = Read(before); err != nil {
			return nil, err
		}
		change(&b.progress)
		text, err := json.Marshal(b.progress)
		after := before.DeepCopy()
		metav1.SetMetaDataAnnotation(&after.ObjectMeta, Annotation, string(text))
		return after, err
	})
}
