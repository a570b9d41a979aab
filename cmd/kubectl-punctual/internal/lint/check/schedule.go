package check

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/punctual-cron/punctual/controller"
	"github.com/punctual-cron/punctual/schedule"
)

const (
	pathSchedule = "spec.schedule"
	pathZone     = "spec.timeZone"
)

// zonePart is what the API server allows between the slashes of a zone's name.
var zonePart = regexp.MustCompile(`^[A-Za-z0-9_+][-.A-Za-z0-9_+]{0,13}$`)

func (c *cronJob) checkSchedule(chosen choice, now time.Time) {
	c.checkZone()
	expression := c.Spec.Schedule
	if expression == "" {
		c.add(ruleRequired, pathSchedule, "is required")
		return
	}
	base, err := schedule.Parse(expression, chosen.zone)
	if err != nil {
		c.add(ruleSchedule, pathSchedule, err.Error())
		return
	}
	if base.HasZonePrefix() {
		_, expression, _ = strings.Cut(expression, " ")
		expression = strings.TrimSpace(expression)
		r, advice := ruleZonePrefix, "the API server refuses a TZ prefix"
		if c.stored() {
			r, advice = ruleStoredZonePrefix, "it runs, but could not be created again with its TZ prefix"
		}
		c.add(r, pathSchedule, fmt.Sprintf("%s; set timeZone: %s instead", advice, base.Zone()))
	}
	c.warnOfExpression(pathSchedule, expression)
	c.warnOfInterval(base)

	calendar := chosen.calendar()
	if chosen.policy != nil && controller.ValidatePolicy(chosen.policy.CronJobPolicy) != nil {
		// The finding on the policy says what is wrong with it.
		c.add(rulePolicy, "metadata.name", fmt.Sprintf("no Job starts while its policy %s is invalid", quote(chosen.policy.Name)))
		return
	}
	if base.Interval() > 0 && len(calendar.AlsoAt) > 0 {
		c.add(rulePolicy, pathSchedule, fmt.Sprintf("no Job starts, since @every cannot go with the alsoAt of the policy %s", quote(chosen.policy.Name)))
		return
	}
	if _, fires := nextSlot(expression, base.Zone(), calendar, now)(now); !fires {
		c.warnOfNever(base, chosen, now)
		return
	}
	c.warnOfClockChanges(expression, calendar, base.Zone(), now)
}

func (c *cronJob) checkZone() {
	if c.Spec.TimeZone == nil {
		return
	}
	name := *c.Spec.TimeZone
	valid := !strings.EqualFold(name, "Local")
	for part := range strings.SplitSeq(name, "/") {
		valid = valid && zonePart.MatchString(part)
	}
	if _, err := schedule.LoadZone(name); err != nil || !valid {
		c.add(ruleZone, pathZone, quote(name)+" is not a time zone; use an IANA name, such as Europe/Berlin or Etc/UTC")
	}
}

func (c *cronJob) warnOfInterval(s schedule.Schedule) {
	switch interval := s.Interval(); {
	case s.Raised():
		c.add(ruleDiffersInterval, pathSchedule,
			fmt.Sprintf("Punctual raises this interval to %s; the built-in controller starts one Job a minute", schedule.MinInterval))
	case interval > 0 && interval < time.Minute:
		c.add(ruleDiffersInterval, pathSchedule,
			fmt.Sprintf("Punctual starts a Job every %s; the built-in controller starts one a minute", interval))
	}
}

func (c *cronJob) warnOfNever(base schedule.Schedule, chosen choice, now time.Time) {
	message := quote(c.Spec.Schedule) + " names no real date, so Jobs start only by hand"
	if _, fires := base.From(now).Next(now); fires {
		message = fmt.Sprintf("the policy %s leaves this schedule no slot in the next ten years", quote(chosen.policy.Name))
	}
	c.add(ruleNeverFires, pathSchedule, message)
}
