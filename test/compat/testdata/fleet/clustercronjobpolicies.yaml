apiVersion: punctual.dev/v1alpha1
kind: ClusterCronJobPolicyList
items:
  - metadata: {name: company, uid: company, generation: 1}
    spec: {limits: {timeout: 1h}}
