{{- if include "facestream.backsUp" . }}
{{- $values := merge (pick .Values.console "nodeSelector" "tolerations") .Values.backup }}
{{- $pod := dict "root" . "role" "backup" "values" $values }}
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "facestream.metadata" (list . "facestream-backup") | nindent 2 }}
spec:
  schedule: {{ quote $values.schedule }}
  timeZone: {{ .Values.settings.timezone | default "UTC" | quote }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: {{ mul $values.deadlineHours 3600 }}
      template:
        metadata:
          {{- include "facestream.podMetadata" $pod | nindent 10 }}
        spec:
          {{- include "facestream.pod" $pod | nindent 10 }}
          restartPolicy: Never
          # The store's volume is on the console's node, and SQLite's locks hold only within one machine.
          affinity:
            podAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - topologyKey: kubernetes.io/hostname
                  labelSelector:
                    matchLabels:
                      {{- include "facestream.selector" "console" | nindent 22 }}
          containers:
            - name: backup
              # With -g, SIGTERM reaches the command under the shell, which then leaves no faces behind.
              command: [tini, -g, --, prlimit, --core=0, sh, -c]
              args:
                - |
                  {{- .Files.Get "files/backup.sh" | nindent 18 }}
                - backup.sh
                - /backups
                - {{ include "facestream.site" . | quote }}
                - {{ quote $values.keep }}
              {{- include "facestream.container" $pod | nindent 14 }}
{{- end }}
