package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/lint/manifest"
)

func checkOneOf(r *reporter, path, value string, allowed ...string) {
	if slices.Contains(allowed, value) {
		return
	}
	r.add(ruleValue, path, fmt.Sprintf("must be one of %s, not %s%s", strings.Join(allowed, ", "), quote(value), didYouMean(value, allowed)))
}

// didYouMean returns a suggestion to append to a message, or "".
func didYouMean(word string, candidates []string) string {
	if meant := manifest.Closest(word, candidates); meant != "" {
		return fmt.Sprintf("; did you mean %q?", meant)
	}
	return ""
}

func checkNotNegative[N int32 | int64](r *reporter, path string, value *N) {
	if value != nil && *value < 0 {
		r.add(ruleValue, path, fmt.Sprintf("must be 0 or more, not %d", *value))
	}
}

// addValidation reports the first message from the API server's validation
// library, without the regular expression that ends it.
func addValidation(r *reporter, broken rule, path string, messages []string) {
	if len(messages) > 0 {
		message, _, _ := strings.Cut(messages[0], " (e.g. ")
		r.add(broken, path, message)
	}
}
