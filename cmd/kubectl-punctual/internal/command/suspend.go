package command

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cluster"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/terminal"
)

// bulkAnnotation marks the CronJobs that a bulk suspend found running.
const bulkAnnotation = "punctual.dev/bulk-suspended"

const (
	resultSuspended = "Suspended"
	resultResumed   = "Resumed"
	resultUnchanged = "Unchanged"
	resultLeftAlone = "LeftAlone"
	resultFailed    = "Failed"
)

// switchOptions are those of suspend and resume.
type switchOptions struct {
	scope
	suspend, all, force, dryRun bool
}

func (o *switchOptions) bulk() bool { return o.all || o.allNamespaces || o.selector != "" }

// change is what became of one CronJob. Its JSON only ever gains fields.
type change struct {
	Namespace    string `json:"namespace"`
	Name         string `json:"name"`
	Result       string `json:"result"`
	StartsAtOnce bool   `json:"startsAtOnce,omitempty"`
	Error        string `json:"error,omitempty"`
}

func (p *plugin) suspend() *cobra.Command {
	return p.switchCommand(&switchOptions{suspend: true}, &cobra.Command{
		Use:   "suspend (NAME... | -l SELECTOR | --all | -A)",
		Short: "Suspend CronJobs",
		Long: `Set spec.suspend. Jobs that have started go on.

With -l, --all or -A, each CronJob that this suspends gets the annotation
` + bulkAnnotation + `, so that a bulk resume can tell it from those
that were suspended already. Suspending one by name takes the annotation off.`,
		Example: `  kubectl punctual suspend nightly-report
  kubectl punctual suspend -A -l uses=main-database`,
	})
}

func (p *plugin) resume() *cobra.Command {
	o := &switchOptions{}
	cmd := p.switchCommand(o, &cobra.Command{
		Use:   "resume (NAME... | -l SELECTOR | --all | -A)",
		Short: "Resume CronJobs, and say which will start at once",
		Long: `Clear spec.suspend, and say which CronJobs will start a Job at once for a slot
that passed meanwhile.

With -l, --all or -A, only the CronJobs that a bulk suspend suspended are
resumed. Those suspended beforehand, or in any other way, are left alone.`,
		Example: `  kubectl punctual resume nightly-report
  kubectl punctual resume -A -l uses=main-database --dry-run`,
	})
	cmd.Flags().BoolVar(&o.force, "force", false, "Also resume those that no bulk suspend suspended")
	return cmd
}

func (p *plugin) switchCommand(o *switchOptions, cmd *cobra.Command) *cobra.Command {
	cmd.ValidArgsFunction = p.completeNames
	cmd.RunE = func(cmd *cobra.Command, names []string) error { return p.runSwitch(cmd.Context(), names, o) }
	o.addFlags(cmd)
	cmd.Flags().BoolVar(&o.all, "all", false, "Take every CronJob of the namespace")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "Say what would happen, and change nothing")
	return p.withSharedFlags(cmd)
}

func (p *plugin) runSwitch(ctx context.Context, names []string, o *switchOptions) error {
	if o.bulk() == (len(names) > 0) {
		return errors.New("give either names, or one of -l, --all and -A")
	}
	client, err := p.connect(p.flags)
	if err != nil {
		return err
	}
	cronJobs, err := chosen(ctx, client, names, o)
	if err != nil {
		return err
	}
	var starting map[types.UID]bool
	if !o.suspend {
		// Not knowing is no reason to keep anything suspended.
		if starting, err = p.startOnResume(ctx, client, o.namespace(client), cronJobs); err != nil {
			p.note("Some may start at once; " + err.Error())
		}
	}

	changes, failures := []change{}, 0
	for i := 0; i < len(cronJobs) && ctx.Err() == nil; i++ {
		cronJob := &cronJobs[i]
		c := change{Namespace: cronJob.Namespace, Name: cronJob.Name}
		if c.Result, err = applySwitch(ctx, client, cronJob, o); err != nil {
			c.Result, c.Error = resultFailed, err.Error()
			failures++
		}
		c.StartsAtOnce = c.Result == resultResumed && starting[cronJob.UID]
		if changes = append(changes, c); p.format == "" {
			fmt.Fprintln(p.Out, c.text(o))
		}
	}
	if err := emit(p, changes, func(terminal.Painter) string { return switchTotals(changes, o) }); err != nil {
		return err
	}
	if failures > 0 {
		return fmt.Errorf("%s could not be changed; it is safe to repeat the command", count(failures, "CronJob"))
	}
	return ctx.Err()
}

func chosen(ctx context.Context, client *cluster.Client, names []string, o *switchOptions) (cronJobs []batchv1.CronJob, _ error) {
	if o.bulk() {
		return client.CronJobs(ctx, o.namespace(client), o.selector)
	}
	for _, name := range names {
		cronJob, err := getCronJob(ctx, client, name)
		if err != nil {
			return nil, err
		}
		cronJobs = append(cronJobs, *cronJob)
	}
	return cronJobs, nil
}

func (p *plugin) startOnResume(ctx context.Context, client *cluster.Client, namespace string, cronJobs []batchv1.CronJob) (map[types.UID]bool, error) {
	subjects, err := p.surround(ctx, client, namespace, slices.Clone(cronJobs))
	starting := map[types.UID]bool{}
	for _, s := range subjects {
		s.Spec.Suspend = nil
		starting[s.UID] = !s.explain(p.now()).Starting.IsZero()
	}
	return starting, err
}

func applySwitch(ctx context.Context, client *cluster.Client, cronJob *batchv1.CronJob, o *switchOptions) (string, error) {
	result, write := decideSwitch(cronJob, o)
	if !write || o.dryRun {
		return result, nil
	}
	mark := "null"
	if o.suspend && o.bulk() {
		mark = `"true"`
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:%s}},"spec":{"suspend":%t}}`, cronJob.UID, bulkAnnotation, mark, o.suspend)
	_, err := client.BatchV1().CronJobs(cronJob.Namespace).Patch(ctx, cronJob.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
	return result, err
}

func decideSwitch(cronJob *batchv1.CronJob, o *switchOptions) (result string, write bool) {
	_, marked := cronJob.Annotations[bulkAnnotation]
	switch suspended := ptr.Deref(cronJob.Spec.Suspend, false); {
	case suspended == o.suspend:
		// A second bulk suspend keeps the first one's marks. Otherwise they are out of date.
		return resultUnchanged, marked && (!o.suspend || !o.bulk())
	case o.suspend:
		return resultSuspended, true
	case o.bulk() && !o.force && (!marked || othersSuspended(cronJob)):
		return resultLeftAlone, false
	default:
		return resultResumed, true
	}
}

// othersSuspended catches a mark that outlived its suspension: another tool
// resumed the CronJob and then suspended it, and so came to own the field.
func othersSuspended(cronJob *batchv1.CronJob) bool {
	return slices.ContainsFunc(cronJob.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager != fieldManager && entry.FieldsV1 != nil && ownsSuspend(entry.FieldsV1.GetRawBytes())
	})
}

func ownsSuspend(fields []byte) bool {
	var owned struct {
		Spec struct {
			Suspend *struct{} `json:"f:suspend"`
		} `json:"f:spec"`
	}
	return json.Unmarshal(fields, &owned) == nil && owned.Spec.Suspend != nil
}
