package queue_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/internal/policy"
)

// fleet is CronJobs, by name, under shared limits.
type fleet struct {
	queue.Limits
	t     *testing.T
	usage map[string]queue.Usage
}

func newFleet(t *testing.T) *fleet { return &fleet{t: t, usage: map[string]queue.Usage{}} }

func memberKey(name string) queue.Key { return queue.Key{UID: types.UID(name)} }

func (f *fleet) wait(name string, priority int32, since int64, limits ...policy.SharedLimit) {
	f.usage[name] = queue.Usage{Limits: limits, Running: f.usage[name].Running}
	f.Wait(memberKey(name), f.usage[name], &queue.Waiter{Priority: priority, Since: time.Unix(since, 0)})
}

func (f *fleet) setJobs(name string, jobs ...string) {
	f.usage[name] = queue.Usage{Limits: f.usage[name].Limits, Running: jobs}
	f.Count(memberKey(name), f.usage[name])
}

func (f *fleet) start(name string) {
	f.t.Helper()
	if !f.Take(memberKey(name), "job") {
		f.t.Fatalf("%s has no place", name)
	}
	f.setJobs(name, "job")
	f.Wait(memberKey(name), f.usage[name], nil)
}

// expectWoken also checks that no other CronJob is woken.
func (f *fleet) expectWoken(want string) {
	f.t.Helper()
	var names []string
	for _, key := range f.Settle() {
		names = append(names, string(key.UID))
	}
	slices.Sort(names)
	if got := strings.Join(names, " "); got != want {
		f.t.Fatalf("woke %q, want %q", got, want)
	}
}

var (
	onePlace  = policy.SharedLimit{By: policy.Source{Name: "one"}, Max: 1}
	twoPlaces = policy.SharedLimit{By: policy.Source{Name: "two"}, Max: 2}
)

func TestAFinishedJobWakesOneWaiterByPriorityAndThenLongestWait(t *testing.T) {
	f := newFleet(t)
	f.wait("first", 0, 1, onePlace)
	f.expectWoken("first")
	f.start("first")
	f.wait("new", 0, 9, onePlace)
	f.wait("old", 0, 2, onePlace)
	f.wait("urgent", 5, 10, onePlace)
	f.expectWoken("")

	running := "first"
	for _, next := range []string{"urgent", "old", "new"} {
		f.setJobs(running)
		f.expectWoken(next)
		f.start(next)
		running = next
	}
}

func TestAPlaceIsLostToABetterWaiterOrAManualJobUntilItIsTaken(t *testing.T) {
	f := newFleet(t)
	f.wait("plain", 0, 1, onePlace)
	f.expectWoken("plain")
	f.wait("urgent", 5, 1, onePlace)
	f.expectWoken("plain urgent")
	if f.Take(memberKey("plain"), "job") {
		t.Fatal("plain kept its place")
	}
	f.setJobs("plain", "manual")
	f.expectWoken("urgent")
	if full := f.Standing(memberKey("urgent")).Limit; full != onePlace {
		t.Fatalf("urgent waits for %v", full)
	}
}

func TestAJobCountsOnceFromTakeUntilItIsKnown(t *testing.T) {
	f := newFleet(t)
	f.wait("a", 0, 1, twoPlaces)
	f.expectWoken("a")
	f.Take(memberKey("a"), "job")
	for _, step := range []struct {
		do   func()
		want int
	}{
		{func() {}, 1},
		{func() { f.setJobs("a") }, 1}, // a watch event while the reply is lost
		{func() { f.setJobs("a", "job") }, 1},
		{func() { f.setJobs("a"); f.Wait(memberKey("a"), f.usage["a"], nil) }, 0},
	} {
		step.do()
		f.Settle()
		if got := f.Jobs(twoPlaces); got != step.want {
			t.Fatalf("%d Jobs count, want %d", got, step.want)
		}
	}
	if f.Has(memberKey("a")) {
		t.Error("an idle CronJob is remembered")
	}
}

func TestThoseWhoWaitForANarrowLimitDoNotFillAWideOne(t *testing.T) {
	f := newFleet(t)
	for i := range 10 {
		f.wait(fmt.Sprint("team-", i), 0, int64(i), onePlace, twoPlaces)
	}
	f.wait("other", 0, 99, twoPlaces)
	f.expectWoken("other team-0")
}

func TestAWaiterIsWokenWhenItWaitsForAnotherLimit(t *testing.T) {
	f := newFleet(t)
	f.wait("narrow", 0, 0, onePlace)
	f.wait("wide-0", 0, 0, twoPlaces)
	f.wait("wide-1", 0, 0, twoPlaces)
	f.wait("both", 0, 1, onePlace, twoPlaces)
	f.expectWoken("narrow wide-0 wide-1")
	for _, name := range []string{"narrow", "wide-0", "wide-1"} {
		f.start(name)
	}
	expectFull := func(want policy.SharedLimit) {
		t.Helper()
		f.expectWoken("both")
		if got := f.Standing(memberKey("both")).Limit; got != want {
			t.Fatalf("it waits for %v, want %v", got, want)
		}
	}

	f.setJobs("narrow")
	expectFull(twoPlaces)
	f.setJobs("narrow", "manual")
	f.expectWoken("")
	f.setJobs("wide-0")
	expectFull(onePlace)
}

func TestASlotTakesAllItsPlacesOrNone(t *testing.T) {
	f := newFleet(t)
	f.wait("team-a", 0, 0, twoPlaces)
	f.setJobs("team-a", "first", "second")
	f.wait("team-a-database", 0, 1, onePlace, twoPlaces)
	f.wait("team-b-database", 0, 2, onePlace)
	f.expectWoken("team-a-database team-b-database")
	f.start("team-b-database")
	if got, want := f.Standing(memberKey("team-a-database")), (queue.Standing{Limit: twoPlaces, Full: true}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestALimitIsFullOnlyOnceItsJobsExist(t *testing.T) {
	f := newFleet(t)
	f.wait("first", 0, 1, onePlace)
	f.wait("second", 0, 2, onePlace)
	f.expectWoken("first")
	f.Take(memberKey("first"), "job")
	f.expectWoken("")
	if got := f.Standing(memberKey("second")); got != (queue.Standing{Limit: onePlace}) {
		t.Errorf("during the create, the standing is %v", got)
	}
	f.setJobs("first", "job")
	f.expectWoken("second")
	if !f.Standing(memberKey("second")).Full {
		t.Error("the limit is not full")
	}
}

func TestAPacedStartGivesItsPlaceOnlyToOneThatCannotWait(t *testing.T) {
	f := newFleet(t)
	f.wait("paced", 5, 1, onePlace)
	f.wait("patient", 0, 1, onePlace)
	f.expectWoken("paced")
	f.Wait(memberKey("hurried"), queue.Usage{Limits: []policy.SharedLimit{onePlace}}, &queue.Waiter{Since: time.Unix(9, 0), CannotWait: true})
	f.expectWoken("")
	f.SetPaced(memberKey("paced"), true)
	f.expectWoken("hurried paced")
	if !f.Take(memberKey("hurried"), "job") {
		t.Error("the one that cannot wait has no place")
	}
}

// With any mix of limits: none is exceeded, none is waited for while it has a free place,
// every waiter is woken when it may start, and all have started once the Jobs have ended.
func TestRandomWaitersAllStartWithinTheirLimits(t *testing.T) {
	all := []policy.SharedLimit{onePlace, twoPlaces, {By: policy.Source{Name: "three"}, Max: 3}}
	for seed := range uint64(200) {
		random, f := rand.New(rand.NewPCG(seed, 0)), newFleet(t)
		var waiting, running []string
		woken := map[queue.Key]bool{}
		for step := 0; step < 60 || len(waiting) > 0; step++ {
			if step > 2000 {
				t.Fatalf("seed %d: %v never start", seed, waiting)
			}
			switch action := random.IntN(3); {
			case action == 0 && step < 60:
				name, first := fmt.Sprint(step), random.IntN(3)
				others := slices.DeleteFunc(slices.Clone(all[first+1:]), func(policy.SharedLimit) bool { return random.IntN(2) == 0 })
				limits := slices.Concat(all[first:first+1], others)
				f.wait(name, random.Int32N(2), random.Int64N(5), limits...)
				waiting = append(waiting, name)
			case action == 1 && len(running) > 0:
				f.setJobs(running[0])
				running = running[1:]
			default:
				ready := func(name string) bool { return f.Standing(memberKey(name)) == queue.Standing{} }
				if i := slices.IndexFunc(waiting, ready); i >= 0 {
					if !woken[memberKey(waiting[i])] {
						t.Fatalf("seed %d: %s has its places, and was not woken", seed, waiting[i])
					}
					f.start(waiting[i])
					running, waiting = append(running, waiting[i]), slices.Delete(waiting, i, i+1)
				}
			}
			for _, key := range f.Settle() {
				woken[key] = true
			}
			for _, limit := range all {
				users := slices.DeleteFunc(slices.Clone(running), func(name string) bool { return !slices.Contains(f.usage[name].Limits, limit) })
				if len(users) > limit.Max {
					t.Fatalf("seed %d: %v run under %v", seed, users, limit)
				}
			}
			for _, name := range waiting {
				limit := f.Standing(memberKey(name)).Limit
				takers := slices.DeleteFunc(slices.Concat(running, waiting), func(other string) bool {
					return !slices.Contains(f.usage[other].Limits, limit) || f.Standing(memberKey(other)) != queue.Standing{}
				})
				if len(takers) < limit.Max {
					t.Fatalf("seed %d: %s waits for %v, whose places only %v have", seed, name, limit, takers)
				}
			}
		}
	}
}
