package cluster

import (
	"context"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/crds"
	"github.com/punctual-cron/punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/internal/report"
)

// StatusInput fails only if the API server does not answer. What the user may not read is part of the result.
func (l *Loader) StatusInput(ctx context.Context, namespace string) (*report.StatusInput, error) {
	client, in := l.Client, &report.StatusInput{Namespace: namespace}
	var err error
	if in.CRDs, err = crds.Check(ctx, client.Clientset.Discovery()); err != nil {
		return nil, err
	}

	cronJobs, err := client.CronJobs(ctx, namespace, "")
	if apierrors.IsForbidden(err) && namespace == "" {
		in.Namespace, in.Narrowed = client.Namespace, true
		cronJobs, err = client.CronJobs(ctx, in.Namespace, "")
	}
	in.Leases = l.Leases(ctx)
	if err == nil {
		in.Views, err = l.Related(ctx, in.Namespace, cronJobs, in.Leases)
	}
	in.ViewsUnread = err
	// Without Pods, fewer Jobs are seen to be stuck, and without histories fewer to fail. The user's rights say so.
	_ = client.Pods().AddTo(ctx, in.Views)
	_ = client.Histories().AddTo(ctx, in.Views, l.Clock.Now())
	in.Namespaces, in.Guard = client.Namespaces().TakeOvers(ctx, in.Namespace), client.Namespaces().Guard(ctx)
	in.Fleet = client.Fleet().Read(ctx, in.Namespace)
	in.Bypasses, in.BypassesUnread = client.Events().WithReason(ctx, in.Namespace, cronjob.ReasonGuardBypassed)
	if in.Denied, err = deniedToUser(ctx, client, in.Namespace); err != nil {
		return nil, fmt.Errorf("asking for your rights: %w", err)
	}
	return in, nil
}

// deniedToUser leaves out the reads that status has tried itself.
func deniedToUser(ctx context.Context, client *Client, namespace string) (denied []report.UserPermission, _ error) {
	for _, wanted := range []struct{ verb, group, resource, name, neededBy string }{
		{"list", "", "pods", "", "list, why, logs"},
		{"get", "", "pods/log", "", "logs"},
		{"get", v1alpha1.HistoryResource.Group, v1alpha1.HistoryResource.Resource, "", "history NAME, why, logs"},
		{"list", v1alpha1.HistoryResource.Group, v1alpha1.HistoryResource.Resource, "", "history"},
		{"create", "batch", "jobs", "", "trigger, backfill"},
		{"patch", "batch", "cronjobs", "", "suspend, resume, backfill, take-over, give-back"},
		{"patch", "", "namespaces", namespace, "take-over and give-back of a namespace"},
		{"create", v1alpha1.FreezeResource.Group, v1alpha1.FreezeResource.Resource, "", "freeze"},
	} {
		resource, subresource, _ := strings.Cut(wanted.resource, "/")
		action := authorizationv1.ResourceAttributes{
			Namespace: namespace, Verb: wanted.verb, Group: wanted.group, Resource: resource, Subresource: subresource, Name: wanted.name,
		}
		// A wide Role would seem to grant it in a namespace, and freezes are in none.
		if resource == v1alpha1.FreezeResource.Resource {
			action.Namespace = ""
		}
		allowed, err := client.Access().May(ctx, action)
		if err != nil {
			return nil, err
		}
		if !allowed {
			denied = append(denied, report.UserPermission{Permission: wanted.verb + " " + wanted.resource, NeededBy: wanted.neededBy})
		}
	}
	return denied, nil
}
