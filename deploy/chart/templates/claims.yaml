{{- /* A store that no pod opens any more would keep its faces for ever. */}}
{{- $store := printf "%s on %s" (include "facestream.site" .) (include "facestream.onCluster" . | empty | ternary "SQLite" "a cluster") }}
{{- $held := lookup "v1" "PersistentVolumeClaim" .Release.Namespace "facestream-data" | dig "metadata" "annotations" "facestream/store" $store }}
{{- if ne $held $store }}
  {{- fail (printf "This namespace has the site %s, and these values give %s. Nothing would expire the former's faces. Remove it with 'facestream site remove', and then delete the annotation facestream/store of the claim facestream-data." $held $store) }}
{{- end }}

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
    facestream/store: {{ quote $store }}
spec:
  accessModes: [{{ eq $name "jobs" | ternary "ReadWriteMany" "ReadWriteOnce" }}]
  {{- with $storage.className }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote $storage.size }}}
{{- end }}
