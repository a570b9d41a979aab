package report

import (
	"slices"
	"strings"
)

// Step is a piece of advice: either a sentence or a command.
type Step struct {
	Text    string
	Command *Command
}

// MarshalText gives the one or the other, so that advice is a list of strings in JSON.
func (s Step) MarshalText() ([]byte, error) {
	if s.Command != nil {
		return []byte(s.Command.With("")), nil
	}
	return []byte(s.Text), nil
}

// Command is one of kubectl's, to be pasted into a shell. Words in capitals are for the user to fill in.
type Command struct {
	// Verb is such as "edit cronjob". Namespace is "" if the command needs none.
	Verb, Namespace, Args string
}

// With writes the command with some flags, such as those that choose a cluster.
// They follow the verb, since kubectl takes none before a plugin's name.
func (c *Command) With(flags string) string {
	parts := []string{"kubectl", c.Verb, c.Args, flags}
	if c.Namespace != "" {
		parts = []string{"kubectl", c.Verb, flags, "-n", c.Namespace, c.Args}
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}

func say(text string) Step { return Step{Text: text} }

func clusterCommand(verb, args string) Step { return Step{Command: &Command{Verb: verb, Args: args}} }
