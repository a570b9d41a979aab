apiVersion: v1
kind: Service
metadata:
  {{- include "punctual.metadata" . | nindent 2 }}
spec:
  # Each replica is scraped by itself.
  clusterIP: None
  selector:
    {{- include "punctual.labels" . | nindent 4 }}
  ports:
    - name: metrics
      port: 8080
      targetPort: metrics
{{- if .Values.networkPolicy.create }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "punctual.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "punctual.labels" . | nindent 6 }}
  policyTypes: [Ingress]
  {{- /* A rule with no peers would admit everyone. */}}
  {{- with .Values.networkPolicy.metricsFrom }}
  ingress:
    - ports:
        - port: metrics
      from:
        {{- toYaml . | nindent 8 }}
  {{- end }}
{{- end }}
