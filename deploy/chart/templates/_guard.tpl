{{/*
Why this release has no guard, or nothing if it has one. .Values.guard may be null.
*/}}
{{- define "punctual.whyNoGuard" -}}
{{- if eq .Values.mode "shadow" -}}
a shadow runs no CronJob
{{- else if .Values.watchNamespace -}}
watchNamespace is set
{{- else if not (dig "create" true (.Values.guard | default dict)) -}}
guard.create is false
{{- end -}}
{{- end }}

{{/* The users whose every write the guard refuses, as a JSON list, which is also a CEL list. */}}
{{- define "punctual.guardedUsers" -}}
{{- $users := dig "users" (list "system:serviceaccount:kube-system:cronjob-controller") (.Values.guard | default dict) -}}
{{- if has "system:kube-controller-manager" $users -}}
{{- fail "guard.users must not name system:kube-controller-manager: the garbage collector shares that user, and could no longer delete Jobs. Leave it out: the guard still refuses the CronJob controller under that user" -}}
{{- end -}}
{{- if has (printf "system:serviceaccount:%s:%s" .Release.Namespace (include "punctual.name" .)) $users -}}
{{- fail "guard.users must not name Punctual's own service account: it lists the users to keep out" -}}
{{- end -}}
{{ toJson $users }}
{{- end }}

{{/* Each release has a guard of its own, so that the last one to go takes the last guard along. */}}
{{- define "punctual.guardMetadata" -}}
name: {{ include "punctual.qualifiedName" . }}
labels:
  {{- include "punctual.labels" . | nindent 2 }}
  punctual.dev/guard: "true"
{{- end }}
