package kube

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller/internal/state"
	"github.com/punctual-cron/punctual/internal/guard"
)

// TakenOverSelector selects the namespaces that are taken over.
const TakenOverSelector = v1alpha1.TakeOverLabel + "=" + v1alpha1.TakeOverTrue

// ListTakeOvers reads the labelled namespaces and the guard consistently.
func ListTakeOvers(ctx context.Context, client kubernetes.Interface) (state.TakeOvers, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	namespaces, err := client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{LabelSelector: TakenOverSelector})
	if err != nil {
		return state.TakeOvers{}, fmt.Errorf("listing Namespaces: %w", err)
	}
	guards, err := guard.List(ctx, client)
	if err != nil {
		return state.TakeOvers{}, err
	}

	takeOvers := state.TakeOvers{Namespaces: sets.New[string]()}
	for i := range namespaces.Items {
		takeOvers.Namespaces.Insert(namespaces.Items[i].Name)
	}
	for i := range guards {
		takeOvers.Guard.Version += fmt.Sprintf("%s/%d ", guards[i].UID, guards[i].Generation)
	}
	return takeOvers, nil
}
