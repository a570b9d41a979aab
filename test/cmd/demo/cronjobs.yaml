# Ordinary batch/v1 CronJobs. The Pods' annotations are for the kubelet's
# stand-in, which acts out what each command would do. A real node ignores them.
---
# Intervals under a minute work.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: heartbeat
spec:
  schedule: "@every 10s"
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        metadata:
          annotations:
            test.punctual.dev/outcome: succeed
            test.punctual.dev/duration: 2s
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: busybox:stable
              command: [sh, -c, "date; sleep 2"]
---
# Its Jobs carry their slot in Kathmandu time, 5:45 ahead of UTC.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: kathmandu
spec:
  schedule: "* * * * *"
  timeZone: Asia/Kathmandu
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        metadata:
          annotations:
            test.punctual.dev/outcome: succeed
            test.punctual.dev/duration: 5s
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: busybox:stable
              command: [sh, -c, "date; sleep 5"]
---
# Each run outlasts two slots: the first is missed, and the second starts late.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: slow-backup
spec:
  schedule: "@every 15s"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        metadata:
          annotations:
            test.punctual.dev/outcome: succeed
            test.punctual.dev/duration: 35s
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: busybox:stable
              command: [sh, -c, "date; sleep 35"]
---
# It runs again after a failure, and its policy stops it after the third.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: broken-export
spec:
  schedule: "@every 12s"
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        metadata:
          annotations:
            test.punctual.dev/outcome: fail
            test.punctual.dev/duration: 3s
            test.punctual.dev/message: The disk is full
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: busybox:stable
              command: [sh, -c, "sleep 3; echo The disk is full; exit 1"]
              # The end of the log becomes part of the failure's cause.
              terminationMessagePolicy: FallbackToLogsOnError
