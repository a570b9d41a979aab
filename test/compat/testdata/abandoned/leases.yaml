apiVersion: coordination.k8s.io/v1
kind: LeaseList
items:
  # It ran out long ago.
  - metadata: {namespace: kube-system, name: punctual, labels: {punctual.dev/mode: alongside}}
    spec: {holderIdentity: node_1, renewTime: "2020-01-01T00:00:00.000000Z", leaseDurationSeconds: 15}
