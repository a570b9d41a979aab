package cronjob

import (
	"github.com/punctual-cron/punctual/internal/words"
)

// Policies names a CronJob's CronJobPolicies, best first.
type Policies []string

// Best returns "" if there is none.
func (p Policies) Best() string {
	if len(p) == 0 {
		return ""
	}
	return p[0]
}

// Names is "a", or "a, b and c".
func (p Policies) Names() string { return words.And(p) }

// Text is "policy a" or "policies a and b". It fits after "the".
func (p Policies) Text() string { return p.Agree("policy ", "policies ") + p.Names() }

// Agree chooses the words that go with one policy, or with several.
func (p Policies) Agree(one, several string) string {
	if len(p) == 1 {
		return one
	}
	return several
}
