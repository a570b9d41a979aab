apiVersion: v1
kind: NamespaceList
items: []
