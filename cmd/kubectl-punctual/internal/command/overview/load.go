package overview

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cli"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/terminal"
	"github.com/punctual-cron/punctual/internal/explain"
)

const (
	minutesInDay = 24 * 60
	worstShown   = 5
	// maxSpread is the most that a policy may have.
	maxSpread = 744 * time.Hour
)

// forecast is what load prints. Its JSON only ever gains fields.
type forecast struct {
	// From is the first minute of StartsPerMinute.
	From     time.Time `json:"from"`
	TimeZone string    `json:"timeZone"`
	// CronJobs counts those in the forecast, and Held those left out of it.
	CronJobs   int            `json:"cronJobs"`
	Held       int            `json:"held"`
	profile                   // embedded, so that its JSON fields are at this level
	WithSpread *spreadProfile `json:"withSpread,omitempty"`
}

type profile struct {
	Starts          int      `json:"starts"`
	Worst           []minute `json:"worstMinutes"`
	StartsPerMinute []int    `json:"startsPerMinute"`
	// Frozen counts the slots that are left out because a freeze will hold them.
	Frozen int `json:"frozen,omitempty"`
}

type spreadProfile struct {
	SpreadSeconds int64 `json:"spreadSeconds"`
	profile
}

type minute struct {
	Time   time.Time `json:"time"`
	Starts int       `json:"starts"`
}

// NewLoad returns the load command.
func NewLoad(env *cli.Env) *cobra.Command {
	var (
		within cli.Scope
		spread time.Duration
		zone   cli.ZoneFlag
	)
	cmd := &cobra.Command{
		Use:   "load",
		Short: "Draw a heat map of starts per minute for the next day",
		Long: `Draw a heat map of starts per minute for the next 24 hours, and list the worst
minutes. CronJobs that are held, and slots in a freeze, are left out.

--spread draws the day again as if every CronJob that has no spread had this
one in a CronJobPolicy. It changes nothing in the cluster.`,
		Example: `  kubectl punctual load -A
  kubectl punctual load -A --spread 10m`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if spread < 0 || spread > maxSpread || spread%time.Second != 0 {
				return errors.New("--spread must be whole seconds from 0 to 744h")
			}
			views, err := env.LoadAll(cmd.Context(), within)
			if err != nil {
				return err
			}
			env.Printer.Alert(cronjob.Alerts(views, env.Now()))
			f := forecastFor(views, spread, env.Now().In(cmp.Or(zone.Zone, env.DefaultZone.Zone)))
			return terminal.Print(env.Printer, f, f.text)
		},
	}
	within.AddFlags(cmd)
	cmd.Flags().DurationVar(&spread, "spread", 0, "Also show what this spread would change")
	cmd.Flags().Var(&zone, "time-zone", "Zone to show times in, if not --default-time-zone")
	return env.WithSharedFlags(cmd)
}

func forecastFor(views []cronjob.View, spread time.Duration, now time.Time) *forecast {
	f := &forecast{From: now.Truncate(time.Minute).Add(time.Minute), TimeZone: now.Location().String()}
	var running []*explain.Explanation
	for i := range views {
		if e := views[i].Explain(now); heldWithNoEnd(e, now) || views[i].CronJob.DeletionTimestamp != nil {
			f.Held++
		} else {
			running = append(running, e)
		}
	}
	f.CronJobs, f.profile = len(running), profileOf(running, f.From, 0)
	if spread > 0 {
		f.WithSpread = &spreadProfile{int64(spread / time.Second), profileOf(running, f.From, spread)}
	}
	return f
}

// heldWithNoEnd is false for a freeze whose end is known, since the slots after that start.
func heldWithNoEnd(e *explain.Explanation, now time.Time) bool {
	if e.Ledger.Hold.Reason != v1alpha1.ReasonFrozen {
		return cronjob.AllSlotsHeld(e)
	}
	freeze := e.FreezeAt(now)
	return freeze != nil && freeze.Until.IsZero()
}

func profileOf(running []*explain.Explanation, from time.Time, spread time.Duration) profile {
	out := profile{StartsPerMinute: make([]int, minutesInDay), Worst: []minute{}}
	for _, e := range running {
		for _, due := range e.Slots(from.Add(-time.Second), spread) {
			i := due.Sub(from) / time.Minute
			if i >= minutesInDay {
				break
			}
			if e.FreezeAt(due) != nil {
				out.Frozen++
				continue
			}
			out.StartsPerMinute[i]++
			out.Starts++
		}
	}
	for i, starts := range out.StartsPerMinute {
		if starts > 0 {
			out.Worst = append(out.Worst, minute{from.Add(time.Duration(i) * time.Minute), starts})
		}
	}
	slices.SortStableFunc(out.Worst, func(a, b minute) int { return b.Starts - a.Starts })
	out.Worst = out.Worst[:min(len(out.Worst), worstShown)]
	return out
}

func (p *profile) peak() int { return slices.Max(p.StartsPerMinute) }
