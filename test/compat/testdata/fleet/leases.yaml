apiVersion: coordination.k8s.io/v1
kind: LeaseList
items:
  - metadata:
      namespace: kube-system
      name: punctual
      labels: {punctual.dev/mode: alongside}
      annotations:
        punctual.dev/report: >-
          {"version": "0.2.0", "followsNamespaces": true, "pacedSlots": 1,
          "missingPermissions": [{"permission": "patch events", "effect": "Repeats are not counted."}]}
    # It lasts 63 years, so it is held whenever the test runs.
    spec: &held {holderIdentity: node_1, acquireTime: "2020-01-01T00:00:00.000000Z", renewTime: "2020-01-01T00:00:00.000000Z", leaseDurationSeconds: 2000000000}
  - metadata:
      namespace: other
      name: punctual
      labels: {punctual.dev/mode: alongside}
      annotations: {punctual.dev/namespace: other, punctual.dev/cronjob-selector: shard=a}
    spec: *held
  - metadata:
      namespace: kube-system
      name: punctual-shadow
      labels: {punctual.dev/mode: shadow}
      annotations:
        punctual.dev/report: >-
          {"version": "0.2.0",
          "shadow": {"agreements": 9, "differences": {"WouldStart/Overdue": 1}, "worstLatenessSeconds": 2}}
    spec: *held
