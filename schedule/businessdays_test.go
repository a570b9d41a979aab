package schedule_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/testing/oracle"
	"github.com/punctual-cron/punctual/schedule"
)

// randomHolidays has no cron that covers 18:00 and leaves the rest of that day.
func randomHolidays(random *rand.Rand, first time.Time, days int) (holidays []v1alpha1.Exception) {
	for range random.IntN(8) {
		day := first.AddDate(0, 0, random.IntN(days+20)-10)
		date := day.Format(time.DateOnly)
		switch random.IntN(5) {
		case 0:
			holidays = append(holidays, v1alpha1.Exception{Date: date})
		case 1:
			holidays = append(holidays, v1alpha1.Exception{From: date, To: day.AddDate(0, 0, random.IntN(35)).Format(time.DateOnly)})
		case 2:
			holidays = append(holidays, v1alpha1.Exception{Cron: fmt.Sprintf("* * %d * *", day.Day())})
		case 3:
			holidays = append(holidays, v1alpha1.Exception{Cron: fmt.Sprintf("* 0-11 * * %d", day.Weekday())})
		case 4:
			holidays = append(holidays,
				v1alpha1.Exception{Cron: fmt.Sprintf("* 12-17,19-23 %d * *", day.Day())},
				v1alpha1.Exception{Cron: fmt.Sprintf("* 0-11,18 %d %d *", day.Day(), day.Month())})
		}
	}
	return holidays
}

func TestBusinessDaysAgreeWithOracle(t *testing.T) {
	random := newRandom(t)
	for range 40 {
		zone := mustLoadZone(t, []string{"UTC", "America/New_York", "Pacific/Auckland"}[random.IntN(3)])
		first := time.Date(2001+random.IntN(27), time.Month(1+random.IntN(12)), 1, 0, 0, 0, 0, time.UTC)
		const months = 3
		holidays := randomHolidays(random, first, months*31)
		calendar, err := oracle.ParseCalendar(&v1alpha1.Calendar{Except: holidays})
		if err != nil {
			t.Fatal(err)
		}
		local := func(day time.Time, hour int) time.Time {
			return time.Date(day.Year(), day.Month(), day.Day(), hour, 0, 0, 0, zone)
		}
		want := map[string][]int64{}
		for month := range months {
			days := calendar.BusinessDays(first.AddDate(0, month, 0))
			for i, day := range days {
				name := fmt.Sprintf("%dB", i+1)
				want[name] = append(want[name], local(day, 18).Unix())
				if i == len(days)-1 {
					want["LB"] = append(want["LB"], local(day, 18).Unix())
				}
			}
		}

		rules := schedule.Rules{NotBefore: local(first, 0), NotAfter: local(first.AddDate(0, months, 0), 0)}
		for _, holiday := range holidays {
			rules.Except = append(rules.Except, schedule.Exception(holiday))
		}
		names := []string{"LB"}
		for n := range 23 {
			names = append(names, fmt.Sprintf("%dB", n+1))
		}
		for _, name := range names {
			rules.OnlyOn = []string{name}
			if wantExactly(t, mustApply(t, mustParseIn(t, "0 18 * * *", zone), rules), want[name]); t.Failed() {
				t.Fatalf("in %v under %+v", zone, rules)
			}
		}
	}
}

func TestCalendarsWithOtherHolidaysShareNoSearch(t *testing.T) {
	daily, start := mustParse(t, "@daily", "UTC"), utcMinute(t, "2026-12-01")
	for holidays, want := range map[string]string{
		"2026-12-01": "2026-12-31", "2026-12-31": "2026-12-30", "2026-12-30..2026-12-31": "2026-12-29", "* * 29-31 * *": "2026-12-28",
	} {
		wantNext(t, mustApply(t, daily, withHolidays("LB", holidays)), start, utcMinute(t, want))
	}
}

func TestBusinessDaysUnder300Holidays(t *testing.T) {
	var holidays []string
	for year := range 300 {
		holidays = append(holidays, fmt.Sprintf("%d-12-31", 2299-year))
	}
	s := mustApply(t, mustParse(t, "0 0 * 12 *", "UTC"), withHolidays("LB", holidays...))
	wantNext(t, s, utcMinute(t, "2026-01-01"), utcMinute(t, "2026-12-30"))
	wantCount(t, s, utcMinute(t, "2000-01-01"), utcMinute(t, "2300-01-01"), 300)
}

func TestASearchEndsWhenThereIsNoBusinessDay(t *testing.T) {
	s := mustApply(t, mustParse(t, "* * * * *", "Europe/Berlin"), withHolidays("LB", "* * * * MON-FRI"))
	wantNoNext(t, s, utcMinute(t, "2026-01-01"))
	wantNoPrevious(t, s, utcMinute(t, "2026-01-01"))
}
