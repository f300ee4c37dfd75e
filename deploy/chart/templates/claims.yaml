{{- $claims := dict "data" .Values.storage }}
{{- if include "facestream.backsUp" . }}
  {{- $_ := set $claims "backups" .Values.backup.storage }}
{{- end }}
{{- if .Values.workers.enabled }}
  {{- $_ := set $claims "jobs" .Values.workers.storage }}
{{- end }}
{{- range $name, $storage := $claims }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "facestream.metadata" (list $ (printf "facestream-%s" $name)) | nindent 2 }}
  annotations:
    # No uninstall or changed value deletes what officers wrote.
    helm.sh/resource-policy: keep
spec:
  accessModes: [{{ eq $name "jobs" | ternary "ReadWriteMany" "ReadWriteOnce" }}]
  {{- with $storage.className }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote $storage.size }}}
{{- end }}
