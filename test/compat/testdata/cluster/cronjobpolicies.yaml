apiVersion: punctual.dev/v1alpha1
kind: CronJobPolicyList
items:
  - metadata: {namespace: shop, name: careful, uid: careful, generation: 1}
    spec: {cronJobNames: [blocked], stopAfterFailures: 5, expectSuccessWithin: 26h}
  - metadata: {namespace: shop, name: ended, uid: ended, generation: 1}
    spec: {cronJobNames: [ended, ended-busy], notAfter: "2020-01-02T12:00:00Z"}
