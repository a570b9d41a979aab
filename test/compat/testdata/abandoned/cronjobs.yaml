apiVersion: batch/v1
kind: CronJobList
items:
  - metadata: {namespace: shop, name: report, uid: report, creationTimestamp: "2019-12-01T00:00:00Z", labels: {punctual.dev/take-over: "true"}}
    spec: {schedule: "0 0 * * *", suspend: true}
