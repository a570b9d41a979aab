{{/* The name of the release's objects in its own namespace. */}}
{{- define "punctual.name" -}}
{{- $release := .Release.Name | replace "." "-" -}}
{{- ternary $release (print "punctual-" $release) (hasPrefix "punctual" $release) -}}
{{- end }}

{{/* The name of those elsewhere, where releases from several namespaces meet. */}}
{{- define "punctual.qualifiedName" -}}
{{ include "punctual.name" . }}.{{ .Release.Namespace }}
{{- end }}

{{/* The scraper's account and Secret. With its dot, it cannot be another release's name. */}}
{{- define "punctual.scraperName" -}}
{{ include "punctual.name" . }}.scraper
{{- end }}

{{/* alongside and replace share a Lease, so that a change between them hands over. A shadow must never hold it. */}}
{{- define "punctual.leaseName" -}}
{{ include "punctual.name" . }}{{ if eq .Values.mode "shadow" }}-shadow{{ end }}
{{- end }}

{{- define "punctual.leaseNamespace" -}}
{{ .Values.watchNamespace | default .Release.Namespace }}
{{- end }}

{{/* Also the Deployment's selector, which cannot change. */}}
{{- define "punctual.labels" -}}
app.kubernetes.io/name: punctual
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "punctual.metadata" -}}
name: {{ include "punctual.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "punctual.labels" . | nindent 2 }}
{{- end }}
