package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/when"
	"github.com/punctual-cron/punctual/controller"
)

const runsShown = 5

// answer is what why prints. Its JSON only ever gains fields.
type answer struct {
	status
	// At is the time that the summary speaks of.
	At      time.Time `json:"at"`
	Summary string    `json:"summary"`
	// Asked is about the time given with --at.
	Asked      string                      `json:"asked,omitempty"`
	Warnings   []string                    `json:"warnings,omitempty"`
	Blocker    *blocker                    `json:"blocker,omitempty"`
	Runs       []run                       `json:"runs"`
	Misses     []v1alpha1.Miss             `json:"misses,omitempty"`
	PolicySpec *v1alpha1.CronJobPolicySpec `json:"policySpec,omitempty"`
	Lease      lease                       `json:"lease"`
	Advice     []string                    `json:"advice,omitempty"`

	missSentences []string
}

type blocker struct {
	Job     string    `json:"job"`
	Created time.Time `json:"created"`
	Warning string    `json:"warning,omitempty"`
}

// evidence is what why reads beyond the controller's own inputs.
type evidence struct {
	warnings    []corev1.Event
	warningsErr error
	leaseName   string
	lease       *coordinationv1.Lease
	leaseErr    error
}

func (p *plugin) why() *cobra.Command {
	var at, leaseName string
	cmd := &cobra.Command{
		Use:   "why NAME",
		Short: "Say what the controller will do with a CronJob, and why",
		Long: `Say what the controller will do next with a CronJob and why, what it ran and
missed, what is in the way, and what to do about it.

With --at in the past, also say what became of the last slot up to that time.
With --at in the future, say what the controller would do then, if nothing ran
or changed before.`,
		Example: `  kubectl punctual why nightly-report
  kubectl punctual why nightly-report --at 'yesterday 02:30'`,
		Args:              oneName,
		ValidArgsFunction: p.completeName,
		RunE:              func(cmd *cobra.Command, args []string) error { return p.runWhy(cmd.Context(), args[0], at, leaseName) },
	}
	cmd.Flags().StringVar(&at, "at", "", "The `time` to ask about")
	cmd.Flags().StringVar(&leaseName, "lease", "kube-system/punctual", "The controller's Lease, as NAMESPACE/NAME")
	return p.withSharedFlags(cmd)
}

func (p *plugin) runWhy(ctx context.Context, name, atText, leaseName string) error {
	leaseNamespace, leaseOwnName, _ := strings.Cut(leaseName, "/")
	if leaseNamespace == "" || leaseOwnName == "" {
		return errors.New("--lease must be NAMESPACE/NAME")
	}
	client, err := p.connect(p.flags)
	if err != nil {
		return err
	}
	s, err := p.gatherOne(ctx, client, name)
	if err != nil {
		return err
	}
	var at when.Span
	if atText != "" {
		if at, err = when.Parse(atText, s.explain(p.now()).Zone, p.now()); err != nil {
			return fmt.Errorf("--at: %w", err)
		}
	}
	seen := evidence{leaseName: leaseName}
	seen.warnings, seen.warningsErr = client.Warnings(ctx, s.Namespace)
	seen.lease, seen.leaseErr = client.CoordinationV1().Leases(leaseNamespace).Get(ctx, leaseOwnName, metav1.GetOptions{})
	a := answerFor(s, &seen, at, p.now())
	return emit(p, a, a.text)
}

func answerFor(s *subject, seen *evidence, at when.Span, now time.Time) *answer {
	e := s.explain(now)
	runs := runsOf(s, e.Zone)
	a := &answer{
		At: now.In(e.Zone), Runs: runs[:min(len(runs), runsShown)], Misses: e.Ledger.Misses, missSentences: e.Misses,
		Lease: leaseOf(seen, now),
	}
	switch {
	case at.First.After(now):
		// The misses stay those of the present: the later plan's would be imaginary.
		a.At, e = at.First.In(e.Zone), s.explain(at.First)
		a.Asked = fmt.Sprintf("This is as of %s, if nothing runs or changes before then.", when.Format(a.At, e.Zone))
	case at.Last.After(now):
		a.Asked = fate(s, e, now)
	case !at.Last.IsZero():
		a.Asked = fate(s, e, at.Last)
	}
	a.status, a.Summary, a.Warnings = statusOf(s, e, a.At), e.Summary, e.Warnings
	if e.Policy != nil {
		a.PolicySpec = &e.Policy.Spec
	}
	a.addWarnings(s, e, seen, now)
	a.advise(e)
	return a
}

func (a *answer) addWarnings(s *subject, e *controller.Explanation, seen *evidence, now time.Time) {
	if seen.warningsErr != nil {
		a.Warnings = append(a.Warnings, "Events could not be read: "+seen.warningsErr.Error())
	}
	if e.Ledger.Hold.Reason == v1alpha1.ReasonRefused {
		refusal := func(event *corev1.Event) bool {
			return event.InvolvedObject.UID == s.UID && event.Reason == "FailedCreate"
		}
		if text := latestWarning(seen.warnings, refusal, now); text != "" {
			a.Warnings = append(a.Warnings, text)
		}
	}
	name := e.Ledger.Hold.Job
	if name == "" && len(e.InTheWay) > 0 && s.Spec.ConcurrencyPolicy != batchv1.ReplaceConcurrent {
		name = e.InTheWay[0]
	}
	if i := slices.IndexFunc(s.jobs, func(job batchv1.Job) bool { return job.Name == name }); i >= 0 {
		job := &s.jobs[i]
		a.Blocker = &blocker{job.Name, job.CreationTimestamp.In(e.Zone), latestWarning(seen.warnings, aboutJob(job), now)}
	}
}

func (a *answer) advise(e *controller.Explanation) {
	switch {
	case a.Lease.State == leaseFree:
		a.Advice = append(a.Advice, "Start the controller, or read its log. If it uses another Lease, give --lease.")
	case a.State == stateOverdue && a.Asked == "":
		a.Advice = append(a.Advice, "Read the controller's log: it should have started this slot by now.")
	}
	if e.Advice != "" {
		a.Advice = append(a.Advice, e.Advice)
	}
	switch {
	case a.State == string(v1alpha1.ReasonSuspended):
		a.Advice = append(a.Advice, fmt.Sprintf("kubectl punctual resume -n %s %s", a.Namespace, a.Name))
	case e.Ledger.Hold.Job != "":
		a.Advice = append(a.Advice, fmt.Sprintf("kubectl describe job -n %s %s", a.Namespace, e.Ledger.Hold.Job))
	case a.FailuresInARow > 0:
		a.Advice = append(a.Advice, "Read the log of the last Job that failed, if it is still there.", fmt.Sprintf("kubectl logs -n %s job/%s", a.Namespace, e.Ledger.LastFailure.Job))
	}
	if len(a.Misses) > 0 {
		a.Advice = append(a.Advice, "To run missed slots, see kubectl punctual backfill --help.")
	}
}
