package install

import (
	"fmt"
	"path/filepath"
	"testing"
)

func TestThePlainManifestsFromATrialToAFullSwitch(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.createCronJob("handed", "@every 10s", true)
	s.do("kubectl apply --server-side --force-conflicts -f deploy/crds")
	s.do("kubectl wait --for=condition=Established -f deploy/crds")
	must(t, s.cluster.ApplyPolicy(t.Context(), "team", "all", "selector: {}"))

	// The overlay of docs/install.md.
	overlay := t.TempDir()
	apply := func(mode, lease string) {
		base, err := filepath.Abs(filepath.Join(root, "deploy", "manifests", mode))
		must(t, err)
		base, err = filepath.Rel(overlay, base)
		must(t, err)
		write(t, filepath.Join(overlay, "kustomization.yaml"), fmt.Appendf(nil,
			"resources: [%q]\nimages: [{name: registry.invalid/punctual, newName: mine.invalid/punctual, newTag: v1}]\n", base))
		s.do("kubectl apply -k " + overlay)
		s.rollOut("kube-system", "punctual")
		s.leads("kube-system", lease, mode)
	}

	apply("shadow", "punctual-shadow")
	wantPhrases(t, s.do("kubectl -n kube-system get pods -o jsonpath={..image}"), "mine.invalid/punctual:v1")
	if count := s.started("handed"); count > 0 {
		t.Errorf("a shadow made %d Jobs", count)
	}
	apply("alongside", "punctual")
	s.awaitStart("handed")
	apply("replace", "punctual")
	s.builtIn.Kill()
	s.createCronJob("frequent", "@every 10s", false)
	s.awaitStart("frequent")
	s.remove("punctual", "kubectl delete -k "+overlay)
}
