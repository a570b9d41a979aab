package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// BuiltInCronJobUser is who the built-in controller is when StartControllerManager is given no kubeconfig.
const BuiltInCronJobUser = "system:serviceaccount:kube-system:" + BuiltInCronJobController

// ApplyGuard applies the guard of deploy/manifests/alongside, against user in
// place of BuiltInCronJobUser. The API server enforces it a moment later: see AwaitGuarded.
func (a *Admin) ApplyGuard(ctx context.Context, user string) error {
	path := filepath.Join(a.root, "deploy", "manifests", "alongside", "punctual.yaml")
	manifest, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	const separator = "\n---\n"
	var guard []byte
	for document := range bytes.SplitSeq(manifest, []byte(separator)) {
		if bytes.Contains(document, []byte("\nkind: ValidatingAdmissionPolicy")) {
			guard = append(append(guard, separator...), document...)
		}
	}
	if !bytes.Contains(guard, []byte(BuiltInCronJobUser)) {
		return fmt.Errorf("%s has no guard against %s", path, BuiltInCronJobUser)
	}
	return a.Apply(ctx, bytes.ReplaceAll(guard, []byte(BuiltInCronJobUser), []byte(user)))
}

// RemoveGuard deletes every guard and its binding. See AwaitUnguarded.
func (a *Admin) RemoveGuard(ctx context.Context) error {
	admission, guards := a.Client.AdmissionregistrationV1(), metav1.ListOptions{LabelSelector: v1alpha1.GuardLabel}
	return errors.Join(
		admission.ValidatingAdmissionPolicyBindings().DeleteCollection(ctx, metav1.DeleteOptions{}, guards),
		admission.ValidatingAdmissionPolicies().DeleteCollection(ctx, metav1.DeleteOptions{}, guards),
	)
}

// AwaitGuarded returns once an admission policy refuses all of user's Jobs in the namespace,
// as a guard does that names the user.
func (a *Admin) AwaitGuarded(ctx context.Context, namespace, user string) error {
	return a.await(ctx, func(ctx context.Context) error {
		err := a.tryJob(ctx, namespace, user)
		if err != nil && strings.Contains(err.Error(), "ValidatingAdmissionPolicy") {
			return nil
		}
		return errors.Join(fmt.Errorf("no guard refuses %s in %s", user, namespace), err)
	})
}

// AwaitUnguarded returns once user's Jobs are admitted in the namespace.
func (a *Admin) AwaitUnguarded(ctx context.Context, namespace, user string) error {
	return a.await(ctx, func(ctx context.Context) error { return a.tryJob(ctx, namespace, user) })
}

// tryJob makes a dry run as user, whose group lets it pass RBAC but not admission.
func (a *Admin) tryJob(ctx context.Context, namespace, user string) error {
	config := rest.CopyConfig(a.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: []string{"system:masters"}}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{GenerateName: "probe-"}}
	job.Spec.Template.Spec = corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever,
		Containers:    []corev1.Container{{Name: "main", Image: "never-pulled"}},
	}
	_, err = client.BatchV1().Jobs(namespace).Create(ctx, job, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}
