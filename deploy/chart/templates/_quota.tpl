{{/* A quantity of processors, in thousandths. */}}
{{- define "facestream.cpu" -}}
{{- $text := toString . }}
{{- hasSuffix "m" $text | ternary (trimSuffix "m" $text) (mulf $text 1000) | float64 | ceil | int64 }}
{{- end }}

{{/* A quantity of memory, in Mi. */}}
{{- define "facestream.memory" -}}
{{- $sizes := dict "Mi" 1 "Gi" 1024 "Ti" 1048576 }}
{{- mulf (regexFind "^[0-9.]+" .) (get $sizes (regexFind "[MGT]i$" .)) | ceil | int64 }}
{{- end }}

{{/* What the release takes at its fullest. No update adds a pod before it has removed one, so none needs more. */}}
{{- define "facestream.needs" -}}
{{- $pods := dict "console" 1 }}
{{- if include "facestream.feeds" . }}
  {{- $_ := set $pods "feed" 1 }}
{{- end }}
{{- if include "facestream.backsUp" . }}
  {{- $_ := set $pods "backup" 1 }}
{{- end }}
{{- range $role := list "workers" "pool" }}
  {{- $values := get $.Values $role }}
  {{- if $values.enabled }}
    {{- $_ := set $pods $role (max $values.replicas $values.maxReplicas) }}
  {{- end }}
{{- end }}
{{- if .Values.training.enabled }}
  {{- $_ := set $pods "training" .Values.training.pods }}
{{- end }}
{{- $cpu := 0 }}
{{- $memory := 0 }}
{{- $gpus := 0 }}
{{- range $role, $number := $pods }}
  {{- $values := get $.Values $role }}
  {{- $cpu = include "facestream.cpu" $values.resources.limits.cpu | mul $number | add $cpu }}
  {{- $memory = include "facestream.memory" $values.resources.limits.memory | mul $number | add $memory }}
  {{- $gpus = $values.gpus | default 0 | mul $number | add $gpus }}
{{- end -}}
cpu: {{ $cpu }}m
memory: {{ $memory }}Mi
gpus: "{{ $gpus }}"
{{- end }}

{{/* A number of GPUs. */}}
{{- define "facestream.gpus" -}}
{{ int64 . }}
{{- end }}
