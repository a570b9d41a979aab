package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/crds"
	"github.com/punctual-cron/punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/internal/policy"
)

var errNoFreezeCRD = errors.New("the CronJobFreeze CRD is not installed. " + crds.Apply)

// Freeze gets one by its name, as the controller takes it.
func (f Fleet) Freeze(ctx context.Context, name string) (*v1alpha1.CronJobFreeze, error) {
	object, err := f.client.Dynamic.Resource(v1alpha1.FreezeResource).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, f.freezeError(ctx, err, "read", name)
	}
	freeze, _ := policy.DecodeFreeze(object)
	return freeze, nil
}

// CreateFreeze stores a new one. With dryRun the API server only checks the request.
func (f Fleet) CreateFreeze(ctx context.Context, freeze *v1alpha1.CronJobFreeze, dryRun bool) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(freeze)
	if err != nil {
		return err
	}
	object := &unstructured.Unstructured{Object: fields}
	object.SetGroupVersionKind(v1alpha1.SchemeGroupVersion.WithKind("CronJobFreeze"))
	_, err = f.client.Dynamic.Resource(v1alpha1.FreezeResource).Create(ctx, object, metav1.CreateOptions{FieldManager: cronjob.FieldManager, DryRun: dryRunIf(dryRun)})
	return f.freezeError(ctx, err, "create", freeze.Name)
}

// EndFreeze sets its until. With dryRun the API server only checks the request.
func (f Fleet) EndFreeze(ctx context.Context, freeze *v1alpha1.CronJobFreeze, until time.Time, dryRun bool) error {
	name, from := freeze.Name, ""
	if freeze.Spec.From == nil {
		// If one is stored, it cannot be read, and the API server could not compare until with it.
		from = `"from":null,`
	}
	patch := fmt.Appendf(nil, `{"spec":{%s"until":%q}}`, from, until.UTC().Format(time.RFC3339Nano))
	_, err := f.client.Dynamic.Resource(v1alpha1.FreezeResource).Patch(ctx, name, types.MergePatchType, patch,
		metav1.PatchOptions{FieldManager: cronjob.FieldManager, DryRun: dryRunIf(dryRun)})
	return f.freezeError(ctx, err, "change", name)
}

// freezeError returns nil for nil.
func (f Fleet) freezeError(ctx context.Context, err error, verb, name string) error {
	switch {
	case (apierrors.IsNotFound(err) || apierrors.IsForbidden(err)) && f.lacks(ctx, v1alpha1.FreezeResource):
		return errNoFreezeCRD
	case apierrors.IsNotFound(err) && verb != "create":
		return fmt.Errorf("there is no freeze named %s; kubectl get cronjobfreezes lists them", name)
	case apierrors.IsAlreadyExists(err):
		return fmt.Errorf("a freeze named %s exists already; give another --name, or delete that one if it is over", name)
	case apierrors.IsForbidden(err):
		return fmt.Errorf("you may not %s freezes; ask a cluster administrator, or use suspend and resume on your own CronJobs: %w", verb, err)
	default:
		return err
	}
}

func dryRunIf(dryRun bool) []string {
	if dryRun {
		return []string{metav1.DryRunAll}
	}
	return nil
}
