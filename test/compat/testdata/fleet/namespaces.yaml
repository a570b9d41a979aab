apiVersion: v1
kind: NamespaceList
items:
  - metadata: {name: shop, labels: {kubernetes.io/metadata.name: shop, punctual.dev/take-over: "true"}}
  - metadata: {name: lab, labels: {kubernetes.io/metadata.name: lab}}
