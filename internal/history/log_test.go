package history_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/punctual-cron/punctual/internal/history"
)

func TestALogIsKeptAsPlainText(t *testing.T) {
	for log, want := range map[string]string{
		"\x1b[1;31merror\x1b[0m\tin a\r\nb\n":           "error\tin a\nb",
		"\x1b]8;;https://a.invalid\x07link\x1b]8;;\x07": "link",
		"10%\r20%":                 "10%\n20%",
		"a\x00b\u009bc\u202ed\x1b": "a b c d",
		"می\u200cخواهم \xff":       "می\u200cخواهم \uFFFD",
	} {
		if got := history.EndOfLog(log); got != want || history.EndOfLog(got) != got {
			t.Errorf("%q gave %q, want %q", log, got, want)
		}
	}
	for _, filler := range []string{"a", "世", "\xff ", "\x1b[2J\n"} {
		got := history.EndOfLog(strings.Repeat(filler, 100_000) + "the error")
		if len(got) > 2048 || len(got) < 2040 || !utf8.ValidString(got) || !strings.HasSuffix(got, "the error") {
			t.Errorf("%q gave %d bytes: %q", filler, len(got), got)
		}
	}
}
