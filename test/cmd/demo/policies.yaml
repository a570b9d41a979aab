# docs/policies.md describes every field.
apiVersion: punctual.dev/v1alpha1
kind: CronJobPolicy
metadata:
  name: stop-failing
spec:
  cronJobNames: [broken-export]
  stopAfterFailures: 3
  notify:
    - {receiver: ops}
