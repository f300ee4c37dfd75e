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
      {{- /* Prometheus calls the pod by its address, and the certificate is for the public name. */}}
      {{- $tls := merge (deepCopy $values.tlsConfig) (dict "serverName" .Values.ingress.host) }}
      {{- if not (or $tls.serverName $tls.insecureSkipVerify) }}
        {{- fail "Give the name on the console's certificate in monitoring.tlsConfig.serverName, or Prometheus refuses it." }}
      {{- end }}
      tlsConfig: {{ toJson $tls }}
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
