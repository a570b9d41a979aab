package check

import (
	"fmt"
	"regexp"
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

func checkOptionalOneOf(r *reporter, path, value string, allowed ...string) {
	if r.isSet(path) {
		checkOneOf(r, path, value, allowed...)
	}
}

func checkNotNegative[N int32 | int64](r *reporter, path string, value *N) {
	if value != nil && *value < 0 {
		r.add(ruleValue, path, fmt.Sprintf("must be 0 or more, not %d", *value))
	}
}

// checkRange checks a number or, with a unit, a length. An unset field passes.
func checkRange(r *reporter, path string, value, least, most int, unit string) {
	if (value < least || value > most) && r.isSet(path) {
		r.add(ruleValue, path, fmt.Sprintf("must be from %d to %d%s, not %d", least, most, unit, value))
	}
}

// timeText is the CRDs' pattern.
var timeText = regexp.MustCompile(`^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]+)?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$`)

// checkTimes looks at times as they were written, since decoding drops surplus digits and allows other forms.
func checkTimes(r *reporter, paths ...string) {
	for _, path := range paths {
		text := r.source.written.Text(path)
		checkRange(r, path, len(text), 0, 40, " characters")
		if r.isSet(path) && !timeText.MatchString(text) {
			r.add(ruleValue, path, "must be a time such as 2030-03-01T02:00:00Z or 2030-03-01T03:00:00+01:00, not "+quote(text))
		}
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
