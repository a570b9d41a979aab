apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBindingList
items:
  - metadata: {name: guard, labels: {punctual.dev/guard: "true"}}
    spec: {policyName: guard, validationActions: [Deny]}
