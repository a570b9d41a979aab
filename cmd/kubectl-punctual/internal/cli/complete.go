package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cluster"
)

// completionTimeout keeps a cluster that is down from hanging the shell.
const completionTimeout = 5 * time.Second

// CompleteName completes the only argument with a CronJob's name.
func CompleteName(env *Env) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return CompleteNames(env)(cmd, args, typed)
	}
}

// CompleteNames offers the CronJobs that are not yet among the arguments.
func CompleteNames(env *Env) cobra.CompletionFunc {
	return fromCluster(env, func(ctx context.Context, client *cluster.Client, args []string) (names []string) {
		cronJobs, _ := client.CronJobs(ctx, client.Namespace, "")
		for i := range cronJobs {
			if name := cronJobs[i].Name; !slices.Contains(args, name) {
				names = append(names, name)
			}
		}
		return names
	})
}

// CompleteNamespaces completes --namespace.
func CompleteNamespaces(env *Env) cobra.CompletionFunc {
	return fromCluster(env, func(ctx context.Context, client *cluster.Client, _ []string) (names []string) {
		if list, err := client.Clientset.CoreV1().Namespaces().List(ctx, metav1.ListOptions{}); err == nil {
			for i := range list.Items {
				names = append(names, list.Items[i].Name)
			}
		}
		return names
	})
}

// CompleteContexts completes --context.
func CompleteContexts(env *Env) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		config, _ := env.KubeFlags.ToRawKubeConfigLoader().RawConfig()
		return beginningWith(typed, slices.Sorted(maps.Keys(config.Contexts)))
	}
}

// fromCluster offers nothing after an error, which a shell has nowhere to show.
func fromCluster(env *Env, list func(ctx context.Context, client *cluster.Client, args []string) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		client, err := env.Connect(env.KubeFlags)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Root().Context(), completionTimeout)
		defer cancel()
		return beginningWith(typed, list(ctx, client, args))
	}
}

func beginningWith(typed string, names []string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveNoFileComp
}

// CompleteFreezes offers the freezes that are not over.
func CompleteFreezes(env *Env) cobra.CompletionFunc {
	return fromCluster(env, func(ctx context.Context, client *cluster.Client, args []string) (names []string) {
		for _, freeze := range client.Fleet().Read(ctx, client.Namespace).PendingFreezes(env.Now()) {
			if !slices.Contains(args, freeze.Name) {
				names = append(names, freeze.Name)
			}
		}
		return names
	})
}
