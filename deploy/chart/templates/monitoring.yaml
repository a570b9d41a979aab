{{- if .Values.serviceMonitor.create }}
{{- if and .Values.serviceMonitor.authorization (not .Values.metrics.secure) }}
{{- fail "serviceMonitor.authorization needs metrics.secure, or the token would travel over plain HTTP" }}
{{- end }}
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
      {{- $scraper := dict "credentials" (dict "name" (include "punctual.scraperName" .) "key" "token") }}
      authorization:
        {{- .Values.serviceMonitor.authorization | default $scraper | toYaml | nindent 8 }}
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
{{- $alerts := dig "alerts" true .Values.prometheusRule }}
{{- /* Only the chart's own ServiceMonitor tells which labels the release's series have. */}}
{{- $leads := and .Values.serviceMonitor.create (ne .Values.mode "shadow") }}
{{- if not (or $alerts $leads) }}
{{- fail "prometheusRule.alerts=false leaves no rule, unless serviceMonitor.create is true and the mode is not shadow" }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "punctual.metadata" . | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- ternary (.Files.Get "generated/alerts.yaml" | trim) "groups:" $alerts | nindent 2 }}
    {{- if $leads }}
    # PunctualNoLeader reads this, to notice a release that has no Pod.
    - name: {{ include "punctual.qualifiedName" . }}
      rules:
        - record: punctual:leader_expected
          expr: vector(1)
          labels:
            job: {{ include "punctual.name" . }}
            namespace: {{ quote .Release.Namespace }}
    {{- end }}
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
