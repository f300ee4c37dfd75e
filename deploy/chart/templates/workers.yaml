{{- if .Values.workers.enabled }}
{{- $pod := dict "root" . "role" "workers" "values" .Values.workers }}
{{ include "facestream.deployment" $pod }}
      initContainers:
        # A worker may start before the console has made the site.
        - name: add-site
          args: [site, add, {{ include "facestream.site" . | quote }}, --exist-ok]
          {{- include "facestream.container" $pod | nindent 10 }}
      containers:
        - name: worker
          args: [task, worker]
          # An update goes on only when the new pod can read the store and the jobs' folder.
          readinessProbe:
            exec: {command: [facestream, task, jobs, --limit=1]}
            periodSeconds: 60
            timeoutSeconds: 45
          {{- include "facestream.container" $pod | nindent 10 }}
{{- if include "facestream.isScaled" $pod }}
---
{{ include "facestream.scaler" $pod }}
  # The larger answer holds. By the waiting jobs alone, workers would be stopped in the middle of the last ones.
  metrics:
    {{- range list "waiting" "running" }}
    - type: External
      external:
        metric:
          name: facestream_jobs_{{ . }}
          selector:
            matchLabels: {site: {{ include "facestream.site" $ | quote }}}
        target: {type: AverageValue, averageValue: {{ quote $.Values.workers.jobsAtOnce }}}
    {{- end }}
{{- end }}
{{- end }}
