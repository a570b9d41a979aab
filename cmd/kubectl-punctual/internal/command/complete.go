package command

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

func (p *plugin) completeName(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return p.completeNames(cmd, args, typed)
}

func (p *plugin) completeNames(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return p.complete(cmd, typed, func(ctx context.Context, client *cluster.Client) (names []string) {
		cronJobs, _ := client.CronJobs(ctx, client.Namespace, "")
		for i := range cronJobs {
			if name := cronJobs[i].Name; !slices.Contains(args, name) {
				names = append(names, name)
			}
		}
		return names
	})
}

func (p *plugin) completeNamespaces(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return p.complete(cmd, typed, func(ctx context.Context, client *cluster.Client) (names []string) {
		if list, err := client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{}); err == nil {
			for i := range list.Items {
				names = append(names, list.Items[i].Name)
			}
		}
		return names
	})
}

func (p *plugin) completeContexts(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	config, _ := p.flags.ToRawKubeConfigLoader().RawConfig()
	return beginningWith(typed, slices.Sorted(maps.Keys(config.Contexts)))
}

// complete offers nothing after an error, which a shell has nowhere to show.
func (p *plugin) complete(cmd *cobra.Command, typed string, list func(context.Context, *cluster.Client) []string) ([]string, cobra.ShellCompDirective) {
	client, err := p.connect(p.flags)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Root().Context(), completionTimeout)
	defer cancel()
	return beginningWith(typed, list(ctx, client))
}

func beginningWith(typed string, names []string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveNoFileComp
}
