apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "punctual.metadata" . | nindent 2 }}
---
{{ include "punctual.grant" (dict "root" . "suffix" "" "rules" "punctual.controllerRules" "namespace" .Values.watchNamespace) }}
---
{{ include "punctual.grant" (dict "root" . "suffix" ":lease" "rules" "punctual.leaseRules" "namespace" (include "punctual.leaseNamespace" .)) }}
{{- if .Values.metrics.secure }}
---
{{ include "punctual.grant" (dict "root" . "suffix" ":reviews" "rules" "punctual.reviewRules" "namespace" "") }}
{{- end }}
