{{- $needs := include "facestream.needs" . | fromYaml }}
{{- $hard := deepCopy $needs }}
{{- range $resource, $given := .Values.resourceQuota }}
  {{- $measure := printf "facestream.%s" $resource }}
  {{- $needed := get $needs $resource }}
  {{- if lt (include $measure $given | int64) (include $measure $needed | int64) }}
    {{- fail (printf "resourceQuota.%s is %v, and this release needs %s with its scalers at their most and its Jobs running. Raise it, or lower the pods' limits or numbers." $resource $given $needed) }}
  {{- end }}
  {{- $_ := set $hard $resource $given }}
{{- end }}
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "facestream.metadata" (list . "facestream") | nindent 2 }}
spec:
  hard:
    requests.cpu: {{ quote $hard.cpu }}
    limits.cpu: {{ quote $hard.cpu }}
    requests.memory: {{ quote $hard.memory }}
    limits.memory: {{ quote $hard.memory }}
    requests.nvidia.com/gpu: {{ quote $hard.gpus }}
