apiVersion: v1
kind: PodList
items:
  - metadata:
      namespace: shop
      name: stuck-26298720-abcde
      creationTimestamp: "2020-01-02T00:00:00Z"
      labels: {batch.kubernetes.io/controller-uid: stuck-job, batch.kubernetes.io/job-name: stuck-26298720}
      ownerReferences: [{apiVersion: batch/v1, kind: Job, name: stuck-26298720, uid: stuck-job, controller: true}]
    spec: {nodeName: node, containers: [{name: main, image: example}]}
    status:
      phase: Pending
      containerStatuses: [{name: main, state: {waiting: {reason: ImagePullBackOff, message: There is no such image.}}}]
