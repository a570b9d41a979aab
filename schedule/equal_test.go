package schedule_test

import "testing"

func TestEqualGoesByMeaning(t *testing.T) {
	for _, tc := range []struct {
		a, b  string
		equal bool
	}{
		{"@daily", "0 0 * * *", true},
		{"@hourly", "0 0-23 ? * ?", true},
		{"0 9 * * MON", "0 9 * * 1", true},
		{"*/90 * * * *", "0 * * * *", true},
		{"0 9 1-31 * *", "0 9 * * *", true},
		{"0 9 5 * 0-6", "0 9 * * *", true},
		{"0 9 29-31 2 *", "0 9 29 2 *", true},
		{"0 9 31 * *", "0 9 31 1,3,5,7,8,10,12 *", true},
		{"0 9 1-31 * 1", "0 9 * * 1", false},
		{"0 9 1-28 2 *", "0 9 * 2 *", false},
		{"0 9 * * *", "1 9 * * *", false},
		{"0 9 * * *", "0 12 * * *", false},
		{"0 * * 1 *", "0 * * 2 *", false},

		{"0 0 31 2 *", "TZ=Asia/Tokyo , * * * *", true},
		{"0 0 31 2 *", "0 0 29 2 *", false},

		{"TZ=UTC @daily", "TZ=Etc/UTC @daily", true},
		{"TZ=Europe/Berlin @daily", "@daily", true},
		{"TZ=US/Eastern @daily", "TZ=America/New_York @daily", true},
		{"TZ=Asia/Tokyo @daily", "TZ=Etc/GMT-9 @daily", true},
		{"TZ=Asia/Tokyo @daily", "TZ=UTC @daily", false},
		{"TZ=Europe/London @daily", "TZ=UTC @daily", false},
		{"TZ=America/Phoenix * 9 * * *", "TZ=America/Denver * 9 * * *", false},

		// One of each pair follows the clock, and the other is fixed-time.
		{"TZ=UTC */30 2 * * *", "TZ=UTC 0,30 2 * * *", true},
		{"*/30 12 * * *", "0,30 12 * * *", true},
		{"*/30 2 * 1 *", "0,30 2 * 1 *", true},
		{"*/30 2,3 * 3 *", "0,30 2,3 * 3 *", true}, // the skipped times land on 03:00
		{"*/30 2 * 3 *", "0,30 2 * 3 *", false},
		{"*/30 2,3 * 10 *", "0,30 2,3 * 10 *", false},
		{"*/30 12 * * *", "0,30 13 * * *", false},

		{"@every 60m", "TZ=Asia/Tokyo @every 1h", true},
		{"@every 1s", "@every 10s", true},
		{"@every 1h", "@every 61m", false},
		{"@every 1h", "@hourly", false},
		{"@every 24h", "@daily", false},
		{"@every 1h", "0 0 31 2 *", false},
	} {
		a := mustParse(t, tc.a, "Europe/Berlin")
		b := mustParse(t, tc.b, "Europe/Berlin").From(at(t, "2026-01-01T00:00:07Z"))
		if a.Equal(b) != tc.equal || b.Equal(a) != tc.equal {
			t.Errorf("%q and %q: Equal is %t and %t; want %t", tc.a, tc.b, a.Equal(b), b.Equal(a), tc.equal)
		}
	}
}
