apiVersion: punctual.dev/v1alpha1
kind: CronJobHistoryList
items:
  - metadata: {namespace: shop, name: report, creationTimestamp: "2019-12-01T00:00:00Z"}
    droppedThrough: "2019-12-20T00:01:00Z"
    runs:
      - {slot: "2019-12-28T00:00:00Z", end: "2019-12-29T00:00:00Z", outcome: Missed, missed: 2, cause: {reason: Superseded}}
      - {id: a, job: report-manual, manual: true, start: "2019-12-31T00:00:00Z", end: "2019-12-31T00:01:00Z", outcome: Succeeded}
      - id: b
        job: report-26297280
        slot: "2020-01-01T00:00:00Z"
        start: "2020-01-01T00:00:00Z"
        end: "2020-01-01T00:01:00Z"
        outcome: Failed
        cause: {reason: ExitCode, container: main, exitCode: 3, message: The disk is full.}
    # It is getting slower.
    days:
      - {date: "TODAY-6", succeeded: 1, seconds: 60, longest: 60}
      - {date: "TODAY-5", succeeded: 1, seconds: 60, longest: 60}
      - {date: "TODAY-4", succeeded: 1, seconds: 60, longest: 60}
      - {date: "TODAY-3", succeeded: 1, seconds: 600, longest: 600}
      - {date: "TODAY-2", succeeded: 1, seconds: 600, longest: 600}
      - {date: "TODAY-1", succeeded: 1, seconds: 600, longest: 600}
  # Its CronJob was deleted.
  - metadata: {namespace: shop, name: gone, creationTimestamp: "2019-12-01T00:00:00Z"}
    runs: [{id: c, job: gone-26297280, slot: "2020-01-01T00:00:00Z", start: "2020-01-01T00:00:00Z", end: "2020-01-01T00:01:00Z", outcome: Succeeded}]
