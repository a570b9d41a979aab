apiVersion: batch/v1
kind: JobList
items:
  - metadata:
      namespace: shop
      name: stuck-26298720
      uid: stuck-job
      creationTimestamp: "2020-01-02T00:00:00Z"
      annotations: {batch.kubernetes.io/cronjob-scheduled-timestamp: "2020-01-02T00:00:00Z"}
      ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: stuck, uid: stuck, controller: true}]
    status: {active: 1, startTime: "2020-01-02T00:00:00Z"}
