{{- if .Values.serviceMonitor.create }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "punctual.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "punctual.labels" . | nindent 6 }}
  endpoints:
    - port: metrics
      # The metrics' namespace label is the CronJob's.
      honorLabels: true
      {{- if .Values.metrics.secure }}
      scheme: https
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig:
        {{- if .Values.metrics.tlsSecret }}
        serverName: {{ include "punctual.name" . }}.{{ .Release.Namespace }}.svc
        ca:
          secret:
            name: {{ quote .Values.metrics.tlsSecret }}
            key: ca.crt
        {{- else }}
        insecureSkipVerify: true
        {{- end }}
      {{- end }}
{{- end }}
{{- if .Values.prometheusRule.create }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "punctual.metadata" . | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- .Files.Get "generated/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.create }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "punctual.metadata" . | nindent 2 }}
    {{- with .Values.dashboard.labels }}{{ toYaml . | nindent 4 }}{{ end }}
data:
  punctual.json: |
    {{- .Files.Get "generated/dashboard.json" | nindent 4 }}
{{- end }}
