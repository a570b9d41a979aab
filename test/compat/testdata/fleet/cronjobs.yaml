# Each is daily and last ran in 2020, so a slot is due whenever the test runs.
apiVersion: batch/v1
kind: CronJobList
items:
  # Its last Job failed, and its shared limit is full.
  - metadata: {namespace: shop, name: report, uid: report, creationTimestamp: &created "2019-12-01T00:00:00Z"}
    spec: &spec
      schedule: "0 0 * * *"
      concurrencyPolicy: Forbid
      jobTemplate: &template
        spec:
          template:
            spec:
              restartPolicy: Never
              containers: [{name: main, image: example}]
    status: &status
      lastScheduleTime: "2020-01-02T00:00:00Z"
      lastSuccessfulTime: "2019-12-31T00:01:00Z"
  # Its Job's image cannot be pulled.
  - metadata: {namespace: shop, name: stuck, uid: stuck, creationTimestamp: *created}
    spec: *spec
    status: *status
  # It is frozen.
  - metadata: {namespace: shop, name: backup, uid: backup, creationTimestamp: *created}
    spec: *spec
    status: *status
  # Another controller got past the guard.
  - metadata:
      namespace: shop
      name: contested
      uid: contested
      creationTimestamp: *created
      managedFields:
        - {manager: other, operation: Update, subresource: status, time: "2020-01-02T00:00:00Z", fieldsV1: {"f:status": {"f:lastScheduleTime": {}}}}
    spec: *spec
    status: *status
  - metadata: {namespace: shop, name: alone, uid: alone, creationTimestamp: *created, labels: {punctual.dev/take-over: "true"}}
    spec: {schedule: "0 0 * * *", suspend: true, jobTemplate: *template}
    status: *status
  # The built-in controller runs the first of these, and a Punctual with --namespace the second.
  - metadata: {namespace: lab, name: trial, uid: trial, creationTimestamp: *created}
    spec: *spec
    status: *status
  - metadata: {namespace: other, name: shard, uid: shard, creationTimestamp: *created, labels: {punctual.dev/take-over: "true", shard: a}}
    spec: {schedule: "0 0 * * *", suspend: true, jobTemplate: *template}
    status: *status
