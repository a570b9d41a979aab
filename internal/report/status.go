package report

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/punctual-cron/punctual/internal/crds"
	"github.com/punctual-cron/punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/internal/leader"
	"github.com/punctual-cron/punctual/internal/runner"
)

// Verdict is the state of a Status, or the severity of a Finding.
type Verdict string

// A Status is never Warning, and a Finding never Well.
const (
	Well    Verdict = "Well"
	Problem Verdict = "Problem"
	Unknown Verdict = "Unknown"
	Warning Verdict = "Warning"
)

// The states of the Guard.
const (
	GuardUnknown  = "Unknown"
	GuardInPlace  = "InPlace"
	GuardMissing  = "Missing"
	GuardBypassed = "Bypassed"
)

// StatusInput is all that a Status is made from.
type StatusInput struct {
	// Namespace is "" for the whole cluster. Narrowed means that the user asked for more.
	Namespace string
	Narrowed  bool

	Leases     *cronjob.Leases
	Namespaces *cronjob.Namespaces
	Guard      cronjob.Guard
	Fleet      *cronjob.Fleet
	Views      []cronjob.View
	Bypasses   []corev1.Event
	// ViewsUnread and BypassesUnread say why those are empty.
	ViewsUnread, BypassesUnread error

	CRDs   crds.State
	Denied []UserPermission
}

// UserPermission is one that some of the plugin's commands need.
type UserPermission struct {
	Permission string `json:"permission"`
	NeededBy   string `json:"neededBy"`
}

// Status says whether all is well with the controllers.
type Status struct {
	State Verdict   `json:"state"`
	At    time.Time `json:"at"`
	// Namespace is empty if the whole cluster was looked at.
	Namespace   string       `json:"namespace,omitempty"`
	Findings    []Finding    `json:"findings"`
	Controllers []Controller `json:"controllers"`
	// CronJobs is left out if they cannot be read.
	CronJobs *Counts `json:"cronJobs,omitempty"`
	// Namespaces are those with the take-over label.
	Namespaces             []Namespace      `json:"namespaces"`
	Guard                  Guard            `json:"guard"`
	Fleet                  Fleet            `json:"fleet"`
	MissingCRDs            []string         `json:"missingCRDs,omitempty"`
	OutdatedCRDs           []string         `json:"outdatedCRDs,omitempty"`
	YourMissingPermissions []UserPermission `json:"yourMissingPermissions,omitempty"`

	LeasesUnread     bool `json:"-"`
	NamespacesUnread bool `json:"-"`
}

// Finding is one thing that is, or may be, wrong.
type Finding struct {
	Severity Verdict `json:"severity"`
	Reason   string  `json:"reason"`
	Message  string  `json:"message"`
}

// Controller is one Lease, and what its latest holder says of itself.
type Controller struct {
	Lease     string    `json:"lease"`
	Mode      string    `json:"mode"`
	Alive     bool      `json:"alive"`
	Holder    string    `json:"holder,omitempty"`
	Acquired  time.Time `json:"acquired,omitzero"`
	Renewed   time.Time `json:"renewed,omitzero"`
	Namespace string    `json:"namespace,omitempty"`
	Selector  string    `json:"selector,omitempty"`
	// Report is embedded so that its JSON fields are at this level.
	leader.Report
}

// Counts says who runs the CronJobs.
type Counts struct {
	Total    int `json:"total"`
	Punctual int `json:"punctual"`
	BuiltIn  int `json:"builtIn"`
	Nobody   int `json:"nobody"`
	Unknown  int `json:"unknown,omitempty"`
	// TakenOverAlone counts those with their own label and suspend: true.
	TakenOverAlone int `json:"takenOverAlone"`
}

// Namespace is one with the take-over label.
type Namespace struct {
	Name      string `json:"name"`
	TakenOver bool   `json:"takenOver"`
	CronJobs  int    `json:"cronJobs"`
}

// Guard is the admission policy that keeps the built-in controller out of such namespaces.
type Guard struct {
	State    string   `json:"state"`
	Policies []string `json:"policies,omitempty"`
}

// NewStatus judges what was read.
func NewStatus(in *StatusInput, now time.Time) *Status {
	r := &Status{
		State: Well, At: now.UTC(), Namespace: in.Namespace, Findings: findingsOf(in, now), Controllers: []Controller{}, Namespaces: []Namespace{},
		Fleet: fleetOf(in, now), YourMissingPermissions: in.Denied, LeasesUnread: in.Leases.Unread != nil, NamespacesUnread: in.Namespaces.Unread != nil,
	}
	if len(r.Findings) > 0 && r.Findings[0].Severity != Warning {
		r.State = r.Findings[0].Severity
	}
	r.MissingCRDs, r.OutdatedCRDs = in.CRDs.Missing, in.CRDs.Outdated
	for _, lease := range in.Leases.All() {
		r.Controllers = append(r.Controllers, controllerOf(&lease))
	}
	if in.ViewsUnread == nil {
		r.CronJobs = count(in.Views)
	}
	views := byNamespace(in.Views)
	for _, name := range in.Namespaces.WithLabel() {
		r.Namespaces = append(r.Namespaces, Namespace{Name: name, TakenOver: in.Namespaces.Get(name).TakenOver(), CronJobs: len(views[name])})
	}

	r.Guard = Guard{State: GuardInPlace, Policies: in.Guard.Names}
	switch {
	case in.Guard.Unread != nil:
		r.Guard.State = GuardUnknown
	case in.Guard.Missing():
		r.Guard.State = GuardMissing
	case slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Reason == cronjob.ReasonGuardBypassed }):
		r.Guard.State = GuardBypassed
	}
	return r
}

func controllerOf(lease *cronjob.Lease) Controller {
	return Controller{
		Lease: lease.Name, Mode: string(lease.Mode), Alive: lease.Live, Holder: lease.Host(), Acquired: lease.Acquired.UTC(), Renewed: lease.Renewed.UTC(),
		Namespace: lease.Namespace, Selector: lease.Selector.String(), Report: lease.Report,
	}
}

func count(views []cronjob.View) *Counts {
	n := &Counts{Total: len(views)}
	for i := range views {
		switch views[i].Runner {
		case cronjob.BuiltIn:
			n.BuiltIn++
		case cronjob.Nobody:
			n.Nobody++
		case cronjob.Unknown:
			n.Unknown++
		case cronjob.Punctual:
			n.Punctual++
		}
		if runner.IsTakenOver(views[i].CronJob) {
			n.TakenOverAlone++
		}
	}
	return n
}

func byNamespace(views []cronjob.View) map[string][]*cronjob.View {
	grouped := map[string][]*cronjob.View{}
	for i := range views {
		name := views[i].CronJob.Namespace
		grouped[name] = append(grouped[name], &views[i])
	}
	return grouped
}
