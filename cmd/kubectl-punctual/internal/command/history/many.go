package history

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cli"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cluster"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/terminal"
	"github.com/punctual-cron/punctual/internal/report"
)

const (
	// progressFrom is the number of histories that take long enough for a bar.
	progressFrom = 200
	// progressLineEvery spaces out the lines where no bar can be redrawn.
	progressLineEvery = 1000
)

// joiner pairs histories with CronJobs as both go by in the order of their keys, and prints each at once.
type joiner struct {
	query   *report.HistoryQuery
	out     writer
	summary *report.HistorySummary
	// cronJobs are those still to be shown.
	cronJobs []*batchv1.CronJob
	jobs     map[types.UID][]batchv1.Job
	// withDeleted is false under a selector, since a deleted CronJob has no labels.
	withDeleted bool
}

func showMany(ctx context.Context, env *cli.Env, client *cluster.Client, o *options) error {
	q, err := o.query(time.UTC, env.Now())
	if err != nil {
		return err
	}
	namespace := o.within.Namespace(client)
	j := &joiner{query: q, summary: &report.HistorySummary{Query: q}, withDeleted: o.within.Selector == ""}
	if j.cronJobs, err = client.Histories().Records(ctx, namespace, o.within.Selector); err != nil {
		return err
	}
	if j.jobs, err = client.Jobs(ctx, namespace); err != nil {
		return err
	}
	slices.SortFunc(j.cronJobs, func(a, b *batchv1.CronJob) int { return strings.Compare(key(a), key(b)) })
	j.out = newWriter(env.Printer, q, widthsOf(j.cronJobs, o.within.AllNamespaces))

	progress := &progress{printer: env.Printer}
	unread := client.Histories().Each(ctx, namespace, func(stored *v1alpha1.CronJobHistory, following int) error {
		progress.clear()
		defer progress.advance(following)
		return j.add(stored)
	})
	progress.clear()
	if hasNoHistories(unread) {
		j.summary.Unread, unread = unread, nil
	} else if unread != nil && !errors.Is(unread, cluster.ErrBadHistory) {
		return unread
	}
	for len(j.cronJobs) > 0 {
		if err := j.showNext(nil); err != nil {
			return err
		}
	}
	if err := j.out.close(); err != nil {
		return err
	}
	printSummary(env.Printer, j.summary)
	return unread
}

// key sorts as the API server does.
func key(object metav1.Object) string { return object.GetNamespace() + "/" + object.GetName() }

func (j *joiner) add(stored *v1alpha1.CronJobHistory) error {
	for len(j.cronJobs) > 0 && key(j.cronJobs[0]) < key(stored) {
		if err := j.showNext(nil); err != nil {
			return err
		}
	}
	switch {
	case len(j.cronJobs) > 0 && key(j.cronJobs[0]) == key(stored):
		return j.showNext(stored)
	case j.withDeleted:
		e := j.query.Entry(stored.Namespace, stored.Name, report.NewHistory(stored, nil, nil, j.query.Now))
		e.Deleted = true
		return j.show(e)
	default:
		return nil
	}
}

func (j *joiner) showNext(stored *v1alpha1.CronJobHistory) error {
	cronJob := j.cronJobs[0]
	j.cronJobs = j.cronJobs[1:]
	h := report.NewHistory(stored, cronJob, j.jobs[cronJob.UID], j.query.Now)
	h.AddCauses(j.jobs[cronJob.UID], nil)
	return j.show(j.query.Entry(cronJob.Namespace, cronJob.Name, h))
}

func (j *joiner) show(e *report.HistoryEntry) error {
	j.summary.Add(e)
	if j.query.Failed && e.Rows() == 0 {
		return nil
	}
	return j.out.write(e)
}

// progress counts histories on standard error.
type progress struct {
	printer     *terminal.Printer
	bar         *terminal.Bar
	done, total int
}

func (p *progress) advance(following int) {
	p.done++
	if p.bar == nil && following >= progressFrom {
		p.total = p.done + following
		p.bar = terminal.NewBar(p.printer.ErrOut, p.total)
	}
	if p.bar != nil && (terminal.Is(p.printer.ErrOut) || p.done%progressLineEvery == 0) {
		p.bar.Show(min(p.done, p.total), "histories read")
	}
}

func (p *progress) clear() {
	if p.bar != nil {
		p.bar.Clear()
	}
}
