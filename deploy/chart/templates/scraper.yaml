{{- if .Values.metrics.secure -}}
{{- $name := include "punctual.scraperName" . -}}
# Prometheus scrapes as this account, so that its own token never goes to an unverified certificate.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "punctual.labels" . | nindent 4 }}
automountServiceAccountToken: false
---
{{ include "punctual.grant" (dict "root" . "suffix" ":scraper" "rules" "punctual.scraperRules" "namespace" "" "account" $name) }}
{{- if and .Values.serviceMonitor.create (not .Values.serviceMonitor.authorization) }}
---
# Kubernetes fills in the token.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "punctual.labels" . | nindent 4 }}
  annotations:
    kubernetes.io/service-account.name: {{ $name }}
{{- end }}
{{- end }}
