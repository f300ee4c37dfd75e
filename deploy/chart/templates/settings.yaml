apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "facestream.metadata" (list . "facestream") | nindent 2 }}
data:
  site.toml: |
    {{- include "facestream.settings" (list . "console") | nindent 4 }}
  {{- if .Values.workers.enabled }}
  workers.toml: |
    {{- include "facestream.settings" (list . "workers") | nindent 4 }}
  {{- end }}
