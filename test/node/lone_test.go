package node

import (
	"fmt"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/test/internal/check"
)

// TestALoneCronJob logs the time from due to a container's first line. It holds neither controller to a limit.
func TestALoneCronJob(t *testing.T) {
	onNode(t, func(s *nodeCase) {
		s.do("helm install punctual deploy/chart -n kube-system")
		s.rollOut("kube-system", "punctual")
		s.leads("kube-system", "punctual", "alongside")
		// Both are in one namespace, so the take-over is of a single CronJob. They are due apart.
		s.scheduleScript("theirs", "@every 60s", "echo started")
		time.Sleep(10 * time.Second)
		s.scheduleScript("ours", "@every 60s", "echo started")
		s.do("kubectl punctual take-over -n team ours")

		for cronJob, maker := range map[string]string{"theirs": byBuiltIn, "ours": byPunctual} {
			delay := s.dueToFirstLine(s.awaitEnd(cronJob, maker, 0, batchv1.JobComplete))
			s.Logf("%s: %s from due to the container's first line", maker, delay)
			if delay < 0 {
				s.Errorf("a container of %s ran %s early", cronJob, -delay)
			}
		}
	})
}

func (s *nodeCase) dueToFirstLine(job string) time.Duration {
	annotation := strings.ReplaceAll(batchv1.CronJobScheduledTimestampAnnotation, ".", `\.`)
	slot, err := time.Parse(time.RFC3339, s.do(fmt.Sprintf("kubectl -n team get job %s -o jsonpath={.metadata.annotations.%s}", job, annotation)))
	check.NoError(s, err)
	stamp, _, _ := strings.Cut(s.do("kubectl -n team logs --timestamps job/"+job), " ")
	printed, err := time.Parse(time.RFC3339Nano, stamp)
	check.NoError(s, err)
	return printed.Sub(slot).Round(time.Millisecond)
}
