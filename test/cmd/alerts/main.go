// Command alerts writes the reasons of the misses that users ask for into the alert rules,
// which leave those out. Its one argument is the file of rules. `make generate` runs it.
package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

var leftOut = regexp.MustCompile(`(punctual_misses_total\{reason!~")[^"]*`)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "alerts:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("give the file of rules")
	}
	rules, err := os.ReadFile(args[0])
	if err != nil {
		return err
	}
	if !leftOut.Match(rules) {
		return fmt.Errorf("%s has no list of reasons that matches %s", args[0], leftOut)
	}
	// The counter does not say whose miss it was, so only those that need no setting can be listed.
	var words []string
	for _, reason := range v1alpha1.Reasons() {
		if reason.AskedFor(&v1alpha1.CronJobPolicySpec{}) {
			words = append(words, string(reason))
		}
	}
	return os.WriteFile(args[0], leftOut.ReplaceAll(rules, []byte("${1}"+strings.Join(words, "|"))), 0o644)
}
