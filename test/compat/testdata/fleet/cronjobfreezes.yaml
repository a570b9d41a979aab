apiVersion: punctual.dev/v1alpha1
kind: CronJobFreezeList
items:
  - metadata: {name: disks, uid: disks, generation: 1, creationTimestamp: "2020-01-01T00:00:00Z"}
    spec: {cronJobNames: [backup], from: "2020-01-03T00:00:00Z", until: "2100-01-01T00:00:00Z", reason: New disks, resumeOver: 10m}
