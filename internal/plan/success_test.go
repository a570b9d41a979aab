package plan_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestExpectSuccessWithinWarnsOnceAndOnTime(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{ExpectSuccessWithin: &metav1.Duration{Duration: 80 * time.Minute}})
	equal(t, "the timer", short(s.run("09:00", did{starts: "09:00"}).WakeAt), "09:50")
	equal(t, "the Warnings", reasons(s.sync("09:49:59"), true), "")
	mentions(t, s.sync("09:50"), "since 2027-01-12T08:30:00Z", "1h20m")
	s.restartAt("09:52")
	equal(t, "the Warnings", reasons(s.sync("09:52"), true), "")

	succeed(s.newest(), "09:55")
	equal(t, "the next limit", short(s.sync("09:55").SuccessDue), "11:15")
	s.edit("09:56", suspend)
	equal(t, "the timer while suspended", short(s.sync("09:56").WakeAt), "11:15")
}
