package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/lint/manifest"
)

// A Job's name has room for 63 characters, and the slot takes 11.
const maxCronJobName = 52

func (s *subject) checkMetadata() {
	// The API server adds this many random characters to generateName.
	const suffix = "xxxxx"
	path, name := "metadata.name", s.meta.Name
	if name == "" && s.meta.GenerateName != "" {
		path, name = "metadata.generateName", s.meta.GenerateName+suffix
	}
	switch {
	case name == "":
		s.add(ruleRequired, path, "is required")
	case s.kind == kindCronJob && len(name) > maxCronJobName:
		s.add(ruleName, path, fmt.Sprintf("has %d characters, and the limit is %d", len(name), maxCronJobName))
	default:
		s.addFirst(ruleName, path, validation.IsDNS1123Subdomain(name))
	}
	if s.meta.Namespace != "" {
		s.addFirst(ruleName, "metadata.namespace", validation.IsDNS1123Label(s.meta.Namespace))
	}
	s.checkLabels("metadata", s.meta)
}

func (s *subject) checkLabels(parent string, meta *metav1.ObjectMeta) {
	for _, key := range slices.Sorted(maps.Keys(meta.Labels)) {
		s.checkLabel(manifest.Entry(parent+".labels", key), key, meta.Labels[key])
	}
	for _, key := range slices.Sorted(maps.Keys(meta.Annotations)) {
		s.addFirst(ruleLabel, manifest.Entry(parent+".annotations", key), validation.IsQualifiedName(strings.ToLower(key)))
	}
	if err := apivalidation.ValidateAnnotationsSize(meta.Annotations); err != nil {
		s.add(ruleLabel, parent+".annotations", err.Error())
	}
}

func (s *subject) checkLabel(path, key, value string) {
	s.addFirst(ruleLabel, path, slices.Concat(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)))
}

// addFirst takes the verdict of the API server's own validation library, less
// the regular expression that ends it.
func (s *subject) addFirst(r rule, path string, messages []string) {
	if len(messages) > 0 {
		message, _, _ := strings.Cut(messages[0], " (e.g. ")
		s.add(r, path, message)
	}
}
