package controller_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/punctual-cron/punctual/controller"
)

// Another controller manager embeds the controller in its own informer factory.
func ExampleNew() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	config, err := rest.InClusterConfig()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return
	}
	config.QPS = -1 // the default of 5 a second would make a burst late
	client := kubernetes.NewForConfigOrDie(config)

	// Other controllers read these informers too, so they do not use Trim.
	factory := informers.NewSharedInformerFactory(client, 0)
	batch := factory.Batch().V1()
	options := controller.Options{PolicyClient: dynamic.NewForConfigOrDie(config)} // for policies and freezes
	cronJobs, err := controller.New(ctx, client, batch.CronJobs(), batch.Jobs(), options)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return
	}
	http.HandleFunc("/healthz/"+cronJobs.Name(), func(w http.ResponseWriter, r *http.Request) {
		if err := cronJobs.Check(r); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})

	// Start the informers on every replica, and call Run only on the leader.
	factory.StartWithContext(ctx)
	cronJobs.Run(ctx)
}
