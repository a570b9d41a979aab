package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/lint/manifest"
)

const (
	cleanYAML = "kind: CronJob\nmetadata:\n  name: café\nspec:\n  schedule: '@daily'\n"
	cleanJSON = "{\n\t\"kind\": \"CronJob\",\n\t\"metadata\": {\"name\": \"caf\\u00e9\", \"labels\": {\"a\\/b\": \"\\ud83d\\ude00\"}},\n\t\"spec\": {\n\t\t\"schedule\": \"@daily\"}}\n"
)

func utf16(t *testing.T, text string, order unicode.Endianness, mark unicode.BOMPolicy) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, mark).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestFilesAsPeopleSaveThemReadAlike(t *testing.T) {
	for name, test := range map[string]struct {
		text string
		// lines has the line of each object's schedule.
		lines string
	}{
		"clean":               {cleanYAML, "[5]"},
		"CRLF":                {strings.ReplaceAll(cleanYAML, "\n", "\r\n"), "[5]"},
		"CR":                  {strings.ReplaceAll(cleanYAML, "\n", "\r"), "[5]"},
		"byte-order mark":     {"\ufeff" + cleanYAML, "[5]"},
		"joined with marks":   {"\ufeff" + cleanYAML + "\ufeff---\n" + cleanYAML, "[5 11]"},
		"UTF-16":              {utf16(t, cleanYAML, unicode.LittleEndian, unicode.UseBOM), "[5]"},
		"UTF-16, big-endian":  {utf16(t, cleanYAML, unicode.BigEndian, unicode.UseBOM), "[5]"},
		"no final newline":    {strings.TrimSpace(cleanYAML), "[5]"},
		"empty documents":     {"---\n# note\n---\n" + cleanYAML + "---\n", "[8]"},
		"empty":               {"", "[]"},
		"merge and override":  {"kind: CronJob\nmetadata: {name: &n café, labels: {a: *n}}\nspec:\n  <<: {schedule: x}\n  schedule: '@daily'\n", "[5]"},
		"List with an alias":  {"kind: List\nitems:\n- &a {kind: CronJob, metadata: {name: café}, spec: {schedule: '@daily'}}\n- *a\n", "[3 3]"},
		"typed list":          {"kind: CronJobList\nitems:\n- {metadata: {name: café}, spec: {schedule: '@daily'}}\n", "[3]"},
		"merge of several":    {"kind: CronJob\nmetadata: {name: café}\nspec:\n  <<:\n  - {suspend: no}\n  - {schedule: '@daily'}\n", "[6]"},
		"comment after ---":   {cleanYAML + "--- # next\n---\n\n" + cleanYAML, "[5 13]"},
		"JSON with a comment": {`{"kind": "CronJob", "metadata": {"name": "café"},` + "\n" + `"spec": {"schedule": "@daily"}}` + "\n# note\n", "[2]"},
		"JSON, colon below":   {strings.Replace(cleanJSON, `"spec":`, "\"spec\"\n:", 1), "[6]"},
		"flow style":          {"{kind: CronJob, metadata: {name: café}, spec: {schedule: '@daily'}}", "[1]"},
		"JSON":                {cleanJSON, "[5]"},
		"JSON after a tab":    {"\n\t" + cleanJSON, "[6]"},
		"JSON stream":         {cleanJSON + cleanJSON, "[5 10]"},
		"JSON in UTF-16":      {utf16(t, cleanJSON, unicode.LittleEndian, unicode.UseBOM), "[5]"},
	} {
		t.Run(name, func(t *testing.T) {
			objects, err := manifest.Read(strings.NewReader(test.text))
			if err != nil {
				t.Fatal(err)
			}
			var lines []int
			for _, object := range objects {
				var c batchv1.CronJob
				_, fieldErrors := object.Decode(&c)
				if c.Kind != "CronJob" || c.Name != "café" || c.Spec.Schedule != "@daily" || len(fieldErrors) > 0 {
					t.Errorf("got kind %q, name %q, schedule %q, errors %v", c.Kind, c.Name, c.Spec.Schedule, fieldErrors)
				}
				lines = append(lines, object.Line("spec.schedule"))
			}
			if got := fmt.Sprint(lines); got != test.lines {
				t.Errorf("schedules are on lines %s, want %s", got, test.lines)
			}
		})
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	bomb := "a0: &a0 [x]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%[3]d, *a%[3]d]\n", i+1, i+1, i)
	}
	for name, test := range map[string]struct{ text, want string }{
		"oversized":            {strings.Repeat(" ", 32<<20+1), "limit of 32 MiB"},
		"dense":                {"a: [" + strings.Repeat("1,", 1_000_001) + "]", "limit of 1000000"},
		"dense nesting":        {strings.Repeat("- - - - - - - - - - a\n", 100_000), "limit of 1000000"},
		"empty containers":     {"containers: [" + strings.Repeat("~,", 950_000) + "]", "line 1: its lists have more entries than the limit of 200000"},
		"many shorter lists":   {strings.Repeat("---\na: ["+strings.Repeat("~,", 50_000)+"]\n", 5), "line 10: its lists"},
		"alias of a long text": {"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [*a, *a, *a, *a, *a]", "line 2: its aliases"},
		"infinity":             {"a: b\n---\nc: d\ne: -.inf\n", "line 4: invalid YAML: -.inf"},
		"in a later document":  {cleanYAML + "---\na: b\nc: d: e\n", "line 8: invalid YAML"},
		"deep YAML":            {"a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200), "limit of 100 levels"},
		"very deep YAML":       {strings.Repeat("- ", 20_000), "limit of 100 levels"},
		"deep JSON":            {strings.Repeat(`{"a":`, 20_000), "limit of 100 levels"},
		"alias bomb":           {bomb, "limit of 4 MiB"},
		"alias of itself":      {"a: &a [*a]", "limit of 100 levels"},
		"binary":               {"\x7fELF\x00\x00", "not text"},
		"UTF-16 with no mark":  {utf16(t, cleanYAML, unicode.LittleEndian, unicode.IgnoreBOM), "UTF-8"},
		"dense with CR":        {strings.Repeat("a:\r", 1_000_001), "limit of 1000000"},
		"crontab":              {"MAILTO=ops\n# nightly\n*/5 * * * * /bin/report\n", "crontab"},
		"Latin-1":              {"a: b\nc: caf\xe9\n", "line 2: the text is not UTF-8"},
		"bare star":            {"spec:\n  schedule: */5 * * * *\n", "put quotes"},
		"tab":                  {"a: b\nspec:\n\tschedule: x\n", "not tabs"},
		"no-break space":       {"a:\u00a0b\nc: d\n", "no-break"},
		"fence":                {"```yaml\na: b\n```\n", "Markdown"},
		"template":             {"metadata:\n  name: {{ .Release.Name }}\n", "render it first"},
		"template first":       {"{{- if .Values.on }}\nkind: CronJob\n", "render it first"},
		"cut JSON":             {"{\n\"kind\": ", "line 2: invalid JSON"},
		"JSON with no comma":   {cleanJSON + strings.Replace(cleanJSON, `"CronJob",`, `"CronJob"`, 1), "line 8: invalid JSON"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := manifest.Read(strings.NewReader(test.text)); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want an error with %q", err, test.want)
			}
		})
	}
}
