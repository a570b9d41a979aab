apiVersion: punctual.dev/v1alpha1
kind: CronJobPolicyList
items:
  - metadata: {namespace: shop, name: database, uid: database, generation: 1}
    spec: {cronJobNames: [report, stuck], maxActiveTotal: 1, expectSuccessWithin: 26h, except: [{cron: "* * 15 * *"}]}
  - metadata: {namespace: lab, name: careful, uid: careful, generation: 1}
    spec: {cronJobNames: [trial], stopAfterFailures: 5}
