# All that Punctual may do, in any mode. The local cluster applies this file, so the tests
# fail if the controller comes to need more.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: punctual
  # Outside kube-system, API Priority and Fairness queues Lease renewals behind Job creates.
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: punctual
rules:
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [cronjobs/status]
    verbs: [patch]
  # OwnerReferencesPermissionEnforcement asks for this to set blockOwnerDeletion on a Job.
  - apiGroups: [batch]
    resources: [cronjobs/finalizers]
    verbs: [update]
  - apiGroups: [batch]
    resources: [jobs]
    # A Job is patched to set its ttlSecondsAfterFinished, to claim it, and to end it for startTimeout.
    verbs: [get, list, watch, create, delete, patch]
  - apiGroups: [""]
    resources: [events]
    # A repeat raises the count of the first Event. A Pod's Warnings can say why it does not start.
    verbs: [list, create, patch]
  - apiGroups: [punctual.dev]
    resources: [cronjobpolicies, clustercronjobpolicies, cronjobfreezes]
    verbs: [list, watch]
  - apiGroups: [punctual.dev]
    resources: [cronjobpolicies/status, clustercronjobpolicies/status, cronjobfreezes/status]
    verbs: [patch]
  # To say why a Job failed or is stuck. Only the Pods of Jobs are read. keepLog also needs get on pods/log.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [punctual.dev]
    resources: [cronjobhistories]
    verbs: [get, list, create, update, delete]
  # For namespaceSelector, and to see which namespaces are taken over, and whether the guard exists.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [list, watch]
  # To notice at once when the CRDs are installed.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [cronjobpolicies.punctual.dev]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: punctual
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: punctual
subjects:
  - kind: ServiceAccount
    name: punctual
    namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: punctual-leader-election
  namespace: kube-system
rules:
  # RBAC cannot restrict a create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [punctual]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: punctual-leader-election
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: punctual-leader-election
subjects:
  - kind: ServiceAccount
    name: punctual
    namespace: kube-system
