package invariant_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/testing/invariant"
)

func TestEveryRuleHasABadHistory(t *testing.T) {
	for _, rule := range constants[invariant.Rule](t, "report.go", "Rule") {
		if !slices.ContainsFunc(allRuleCases(), func(tc ruleCase) bool { return tc.rule == rule }) {
			t.Errorf("no history breaks the rule that %s", rule)
		}
	}
}

func TestEveryReasonHasAFalseUse(t *testing.T) {
	for _, reason := range constants[v1alpha1.Reason](t, "../../../api/v1alpha1/reasons.go", "Reason") {
		if !slices.ContainsFunc(slices.Concat(reasonCases(), runCases), func(tc ruleCase) bool { return strings.HasPrefix(tc.name, string(reason)+" ") }) {
			t.Errorf("no history gives the reason %s falsely", reason)
		}
	}
}

func TestEveryExcuseIsTestedAndDocumented(t *testing.T) {
	source := read(t, "report.go")
	for _, excuse := range constants[invariant.Excuse](t, "report.go", "Excuse") {
		if excuseCases[excuse] == nil {
			t.Errorf("no history needs the excuse %s", excuse)
		}
		if !regexp.MustCompile(`\t// .+\n\t\w+ +Excuse += "` + string(excuse) + `"`).MatchString(source) {
			t.Errorf("no comment says when the excuse %s applies", excuse)
		}
	}
}

// constants reads the source, since a list kept by hand could lack a new one.
func constants[T ~string](t *testing.T, path, typeName string) (values []T) {
	t.Helper()
	for _, match := range regexp.MustCompile(`(?m)^\t\w+ +`+typeName+` += "(.+)"$`).FindAllStringSubmatch(read(t, path), -1) {
		values = append(values, T(match[1]))
	}
	if len(values) == 0 {
		t.Fatalf("%s has no constant of type %s", path, typeName)
	}
	return values
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
