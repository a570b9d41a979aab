package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cluster"
)

// The values of v1alpha1.ModeLabel.
const (
	modeReplace   = "replace"
	modeAlongside = "alongside"
	modeShadow    = "shadow"
)

// controllers is what Punctual's Leases tell of its processes.
type controllers struct {
	// best is the Lease that says most about who runs CronJobs, or nil if none was seen.
	best *coordinationv1.Lease
	// unread says why there may be others.
	unread error
	now    time.Time
}

// findControllers reads the Leases once for each command. Not seeing them is no error.
func (p *plugin) findControllers(ctx context.Context, client *cluster.Client) *controllers {
	if p.controllers != nil {
		return p.controllers
	}
	leases, unread := p.readLeases(ctx, client)
	c := &controllers{unread: unread, now: p.now()}
	if len(leases) > 0 {
		best := slices.MaxFunc(leases, func(a, b coordinationv1.Lease) int {
			return cmp.Or(c.rank(&a, client.Namespace)-c.rank(&b, client.Namespace), renewed(&a).Compare(renewed(&b)))
		})
		c.best = &best
	}
	p.controllers = c
	return c
}

func (p *plugin) readLeases(ctx context.Context, client *cluster.Client) ([]coordinationv1.Lease, error) {
	if p.lease.name != "" {
		lease, err := client.CoordinationV1().Leases(p.lease.namespace).Get(ctx, p.lease.name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			return nil, nil
		case err != nil:
			return nil, err
		}
		return []coordinationv1.Lease{*lease}, nil
	}
	leases, err := client.Leases(ctx, metav1.NamespaceAll)
	if !apierrors.IsForbidden(err) {
		return leases, err
	}
	var read []string
	for _, namespace := range slices.Compact([]string{client.Namespace, metav1.NamespaceSystem}) {
		if some, err := client.Leases(ctx, namespace); err == nil {
			leases, read = append(leases, some...), append(read, namespace)
		}
	}
	if len(read) == 0 {
		return nil, errors.New("you may not list Leases")
	}
	return leases, fmt.Errorf("you may list Leases in %s, but not in every namespace", strings.Join(read, " and "))
}

// rank puts the namespace's own shard first, then any other controller, then a shadow.
func (c *controllers) rank(lease *coordinationv1.Lease, namespace string) int {
	switch {
	case !c.live(lease):
		return 0
	case modeOf(lease) == modeShadow:
		return 1
	case lease.Namespace != namespace:
		return 2
	default:
		return 3
	}
}

func (c *controllers) live(lease *coordinationv1.Lease) bool {
	lasts := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	return ptr.Deref(lease.Spec.HolderIdentity, "") != "" && c.now.Sub(renewed(lease)) <= lasts
}

func renewed(lease *coordinationv1.Lease) time.Time {
	return ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{}).Time
}

func modeOf(lease *coordinationv1.Lease) string {
	return cmp.Or(lease.Labels[v1alpha1.ModeLabel], modeReplace)
}

// mode is that of the controller that runs, or else ran last. It is empty if none was seen.
func (c *controllers) mode() string {
	if c.best == nil {
		return ""
	}
	return modeOf(c.best)
}

// inCharge reports whether a controller that starts Jobs is alive. A shadow starts none.
func (c *controllers) inCharge() bool {
	return c.best != nil && c.live(c.best) && c.mode() != modeShadow
}

func (c *controllers) replacing() bool { return c.inCharge() && c.mode() == modeReplace }

func (c *controllers) builtInIsOn() bool { return c.mode() == modeAlongside || c.mode() == modeShadow }

// leaseFlag is --lease.
type leaseFlag struct{ namespace, name string }

func (*leaseFlag) Type() string { return "lease" }

func (f *leaseFlag) String() string { return strings.Trim(f.namespace+"/"+f.name, "/") }

func (f *leaseFlag) Set(text string) error {
	if f.namespace, f.name, _ = strings.Cut(text, "/"); f.namespace == "" || f.name == "" {
		return errors.New("it must be NAMESPACE/NAME")
	}
	return nil
}
