apiVersion: batch/v1
kind: JobList
items: []
