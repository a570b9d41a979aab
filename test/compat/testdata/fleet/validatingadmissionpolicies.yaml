apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyList
items:
  - metadata: {name: guard, labels: {punctual.dev/guard: "true"}}
