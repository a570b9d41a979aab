package cluster

import (
	"context"
	"errors"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/internal/report"
)

// WhyInput reads a CronJob's history and events. It also gives the view its Pods, and the
// Jobs that fill its shared limits. Not being able to is no error, and the result says why.
func (c *Client) WhyInput(ctx context.Context, v *cronjob.View, now time.Time) *report.WhyInput {
	in := &report.WhyInput{History: c.In(v.CronJob.Namespace).Histories().Of(ctx, v.CronJob.Name, v.CronJob, v.Jobs, now)}
	// A cluster without the CRD is for status to warn of.
	if err := in.History.Unread; err != nil && !errors.Is(err, report.ErrNoHistoryCRD) {
		in.Unread = append(in.Unread, "The history could not be read: "+err.Error()+".")
	}
	if in.History.Unread == nil {
		v.Recall(in.History.Runs)
	}
	err := c.Fleet().CountSharedJobs(ctx, v, now)
	if err != nil {
		in.Unread = append(in.Unread, "A shared limit may be fuller than it shows: "+err.Error()+".")
	}
	if in.Warnings, err = c.Events().Warnings(ctx, v.CronJob.Namespace); err != nil {
		in.Unread = append(in.Unread, "Events could not be read: "+err.Error())
	}
	var jobs []*batchv1.Job
	for _, r := range v.Explain(now).Jobs {
		if report.MayBeInTrouble(r.Object) {
			jobs = append(jobs, r.Object)
		}
	}
	if v.Pods, err = c.Pods().Of(ctx, append(jobs, in.History.Unexplained(v.Jobs)...)); err != nil {
		in.Unread = append(in.Unread, "Pods could not be read: "+err.Error())
	}
	in.History.AddCauses(v.Jobs, v.Pods)
	return in
}
