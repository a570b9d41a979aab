{{- /*
Helm never upgrades crds/, so this stops an upgrade that skipped them before it changes anything.
It makes no object. A cluster with no CRDs passes, and so does `helm template`, which sees none.
Whoever installs for one namespace may lack the right to read CRDs: there, only the controller tells.
*/ -}}
{{- if not .Values.watchNamespace }}
{{- $anyInstalled := false }}
{{- $behind := list }}
{{- range $path, $_ := .Files.Glob "crds/*.yaml" }}
{{- $ours := $.Files.Get $path | fromYaml }}
{{- $theirs := lookup $ours.apiVersion $ours.kind "" $ours.metadata.name }}
{{- $anyInstalled = or $anyInstalled (not (empty $theirs)) }}
{{- if lt (include "punctual.schemaRevision" $theirs | atoi) (include "punctual.schemaRevision" $ours | atoi) }}
{{- $behind = append $behind $ours.metadata.name }}
{{- end }}
{{- end }}
{{- if and $anyInstalled $behind }}
{{- fail (printf "The CRDs are older than this version of Punctual (%s), and Helm does not upgrade them. In a clone of this version, run: kubectl apply --server-side --force-conflicts -f deploy/crds" (join ", " $behind)) }}
{{- end }}
{{- end }}

{{- define "punctual.schemaRevision" -}}
{{ dig "spec" "names" "categories" list . | join " " | regexFind "punctual-schema-[0-9]+" | trimPrefix "punctual-schema-" }}
{{- end }}
