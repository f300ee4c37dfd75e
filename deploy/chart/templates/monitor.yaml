{{- if .Values.monitoring.enabled }}
{{- $values := .Values.monitoring }}
{{- $site := dict "targetLabel" "site" "replacement" (include "facestream.site" .) }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "facestream.metadata" (list . "facestream") | nindent 2 }}
    {{- range $name, $value := $values.labels }}
    {{ quote $name }}: {{ quote $value }}
    {{- end }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: facestream}
  podMetricsEndpoints:
    - port: console
      {{- if .Values.console.tlsSecret }}
      scheme: https
      tlsConfig: {{ toJson $values.tlsConfig }}
      {{- end }}
      authorization:
        credentials: {{ toJson $values.token }}
      # The alerts and the dashboard go by job and site. Some metrics name their site themselves.
      honorLabels: true
      relabelings:
        - {targetLabel: job, replacement: facestream}
        - {{ toJson $site }}
    {{- if .Values.pool.enabled }}
    - port: metrics
      relabelings:
        - {targetLabel: job, replacement: facestream-pool}
        - {{ toJson $site }}
    {{- end }}
{{- end }}
