---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: cronjobfreezes.punctual.dev
spec:
  group: punctual.dev
  names:
    categories:
    - punctual-schema-1
    kind: CronJobFreeze
    listKind: CronJobFreezeList
    plural: cronjobfreezes
    shortNames:
    - cjf
    singular: cronjobfreeze
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .spec.from
      name: From
      type: string
    - jsonPath: .spec.until
      name: Until
      type: string
    - jsonPath: .spec.reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          CronJobFreeze keeps CronJobs from starting Jobs for a time, whatever their policies
          say. It changes no CronJob's spec, and stops only what Punctual runs. Jobs that
          are running go on. If it is invalid, its Ready condition says why.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec chooses the CronJobs and the time.
            properties:
              cronJobNames:
                description: cronJobNames keeps, of the CronJobs that the selectors
                  choose, only those with these names.
                items:
                  maxLength: 52
                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                  type: string
                maxItems: 256
                minItems: 1
                type: array
                x-kubernetes-list-type: set
              from:
                description: from is when the freeze begins, such as 2030-03-01T02:00:00Z.
                  By default, at once.
                format: date-time
                maxLength: 40
                pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]+)?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$
                type: string
              namespaceSelector:
                description: |-
                  namespaceSelector chooses namespaces by their labels. By default, all. Each
                  namespace has its name in the label kubernetes.io/metadata.name.
                properties:
                  matchExpressions:
                    description: matchExpressions are requirements that the labels
                      must all meet.
                    items:
                      description: Requirement is one test of labels.
                      properties:
                        key:
                          description: key is the label's name.
                          maxLength: 317
                          pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[A-Za-z0-9]([-_.A-Za-z0-9]{0,61}[A-Za-z0-9])?$
                          type: string
                        operator:
                          description: operator is In, NotIn, Exists or DoesNotExist.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: values are what In and NotIn compare the label
                            with.
                          items:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .values
                        message: must be given for In and NotIn, and only for them
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                          && size(self.values) > 0)
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                      type: string
                    description: matchLabels are labels that must all be there.
                    maxProperties: 32
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              reason:
                description: |-
                  reason is for people. It is copied to the ledger of each CronJob that is held,
                  so the CronJob's owners can read it.
                maxLength: 256
                type: string
              resumeOver:
                description: |-
                  resumeOver spreads the starts that are owed when the freeze ends, or is deleted, over this
                  long, such as 10m. None is delayed to its next slot or its deadline. By default all start at once.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be whole hours, minutes and seconds up to 24h, such
                    as 90s, 5m or 1h30m
                  rule: self.matches('^([0-9]{1,6}(h|m|s)){1,3}$') && duration(self)
                    <= duration('24h')
              selector:
                description: selector chooses CronJobs in those namespaces by their
                  labels. By default, all.
                properties:
                  matchExpressions:
                    description: matchExpressions are requirements that the labels
                      must all meet.
                    items:
                      description: Requirement is one test of labels.
                      properties:
                        key:
                          description: key is the label's name.
                          maxLength: 317
                          pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[A-Za-z0-9]([-_.A-Za-z0-9]{0,61}[A-Za-z0-9])?$
                          type: string
                        operator:
                          description: operator is In, NotIn, Exists or DoesNotExist.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: values are what In and NotIn compare the label
                            with.
                          items:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .values
                        message: must be given for In and NotIn, and only for them
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                          && size(self.values) > 0)
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                      type: string
                    description: matchLabels are labels that must all be there.
                    maxProperties: 32
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              until:
                description: until is when it ends. A slot at that very time runs.
                  By default it has no end.
                format: date-time
                maxLength: 40
                pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]+)?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$
                type: string
            type: object
            x-kubernetes-validations:
            - fieldPath: .until
              message: must not be before from
              rule: '!has(self.from) || !has(self.until) || self.from <= self.until'
          status:
            description: status says whether the freeze is valid.
            properties:
              conditions:
                description: |-
                  conditions has Ready. While that is False, its message names the bad field.
                  With the reason Invalid, a CronJobPolicy or CronJobFreeze holds the CronJobs
                  that it chooses, and a ClusterCronJobPolicy is ignored. InEffect is there, and False,
                  while some fields have no effect on CronJobs that the built-in controller runs.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: observedGeneration is the generation that the conditions
                  describe.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
