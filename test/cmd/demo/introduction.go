package main

import (
	"context"
	"fmt"
	"os"
	"text/tabwriter"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

const instructions = `
broken-export fails each time, and its CronJobHistory keeps the cause.
A stand-in for Slack prints each MESSAGE: one for the first failure, none for the repeats,
and one when the CronJobPolicy stop-failing stops it after the third.

%s
Ctrl-C stops everything and removes the cluster. The first Job is due within 10 s.

`

func introduce(ctx context.Context, c *cluster.Cluster, access string) error {
	cronJobs, err := c.Client.BatchV1().CronJobs(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	fmt.Print("Punctual is running these CronJobs:\n\n")
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "  NAME\tSCHEDULE\tTIME ZONE\tCONCURRENCY\tPODS")
	for _, cronJob := range cronJobs.Items {
		spec := cronJob.Spec
		script := spec.JobTemplate.Spec.Template.Annotations
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\t%s after %s\n", cronJob.Name, spec.Schedule, ptr.Deref(spec.TimeZone, "-"),
			spec.ConcurrencyPolicy, script[kubelet.OutcomeAnnotation], script[kubelet.DurationAnnotation])
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Printf(instructions, access)
	return nil
}
