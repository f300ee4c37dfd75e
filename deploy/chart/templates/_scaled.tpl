{{/* The parts that the workers and the pool share. Each takes what a pod's parts take. */}}

{{/* A Deployment, up to its pod's containers. */}}
{{- define "facestream.deployment" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "facestream.metadata" (list .root (printf "facestream-%s" .role)) | nindent 2 }}
spec:
  {{- if not (include "facestream.isScaled" .) }}
  replicas: {{ .values.replicas }}
  {{- end }}
  # One more pod would need room in the quota, and perhaps a spare GPU.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels:
      {{- include "facestream.selector" .role | nindent 6 }}
  template:
    metadata:
      {{- include "facestream.podMetadata" . | nindent 6 }}
    spec:
      {{- include "facestream.pod" . | nindent 6 }}
{{- end }}

{{- define "facestream.isScaled" -}}
{{ if gt (int .values.maxReplicas) (int .values.replicas) }}true{{ end }}
{{- end }}

{{/* Its scaler, up to the metrics. */}}
{{- define "facestream.scaler" -}}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "facestream.metadata" (list .root (printf "facestream-%s" .role)) | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: facestream-{{ .role }}}
  minReplicas: {{ .values.replicas }}
  maxReplicas: {{ .values.maxReplicas }}
  # Work that a stopped pod had in hand is done again, so they go slowly.
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 600
      policies: [{type: Pods, value: 1, periodSeconds: 120}]
{{- end }}
