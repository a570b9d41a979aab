package compat

import (
	"regexp"
	"strings"
	"testing"
)

// flagLine matches the start of a flag's help: its shorthand, its name and the name of its value.
var flagLine = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)( \S+)?`)

// addFlags leaves out the name of a flag's value, which is only help text.
func (f facts) addFlags(shown func(word string) bool, commandLine, help string) {
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		shorthand, name := match[1], match[2]
		value := ""
		if match[3] != "" {
			value = " VALUE"
		}
		f.addShownIf(shown(name), "%s %s%s", commandLine, name, value)
		if shorthand != "" {
			f.addShownIf(shown(shorthand), "%s %s is also %s", commandLine, name, shorthand)
		}
	}
}

func TestControllerFlags(t *testing.T) {
	help := output(t, "punctual", "--help")
	shown, offered := inManual(t), facts{}
	offered.addFlags(shown, "punctual", help)
	for _, gate := range regexp.MustCompile(`(\w+)=true\|false`).FindAllStringSubmatch(help, -1) {
		offered.addShownIf(shown(gate[1]), "punctual --feature-gates has %s", gate[1])
	}
	checkNothingLost(t, "controller-flags.txt", offered)
}

func TestPluginCommandsAndFlags(t *testing.T) {
	shown, offered := inManual(t), facts{}
	// The manual promises all of kubectl's own flags.
	offered.addFlags(func(string) bool { return true }, "every command:", output(t, "kubectl-punctual", "options"))
	for _, name := range completions(t) {
		// The library adds these two.
		if name != "help" && name != "completion" {
			offered.addShownIf(shown(name), "%s", name)
			offered.addFlags(shown, name, output(t, "kubectl-punctual", name, "--help"))
		}
	}
	for _, check := range completions(t, "lint", "--ignore") {
		offered.addShownIf(shown(check), "lint has the check %s", check)
	}
	checkNothingLost(t, "plugin-commands.txt", offered)
}

// completions returns the words that a shell would offer after args.
func completions(t *testing.T, args ...string) (words []string) {
	args = append(append([]string{"__completeNoDesc"}, args...), "")
	for word := range strings.FieldsSeq(output(t, "kubectl-punctual", args...)) {
		// The last line is an order to the shell.
		if !strings.HasPrefix(word, ":") {
			words = append(words, word)
		}
	}
	return words
}
