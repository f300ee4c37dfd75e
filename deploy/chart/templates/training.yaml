{{- if .Values.training.enabled }}
{{- $values := .Values.training }}
{{- $pod := dict "root" . "role" "training" "values" $values }}
{{- $settings := pick .Values.settings "pack" "smallest_face" }}
{{- /* A Job cannot be changed, so whatever would change it gives it another name. */}}
{{- $parts := list $values $settings .Chart.Version (include "facestream.pod" $pod) (include "facestream.container" $pod) }}
{{- $name := toJson $parts | sha256sum | trunc 8 | printf "facestream-training-%s" }}
{{- $hosts := list }}
{{- range until (int $values.pods) }}
  {{- $hosts = printf "%s-%d.facestream-training:2222" $name . | append $hosts }}
{{- end }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "facestream.metadata" (list . $name) | nindent 2 }}
spec:
  completionMode: Indexed
  completions: {{ $values.pods }}
  parallelism: {{ $values.pods }}
  # When one pod dies the others exit too. All are replaced, and go on from the checkpoint.
  backoffLimit: {{ mul $values.pods $values.restarts }}
  activeDeadlineSeconds: {{ mul $values.deadlineHours 3600 }}
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      # A wrong option does not mend itself.
      - action: FailJob
        onExitCodes: {operator: In, values: [2]}
  template:
    metadata:
      {{- include "facestream.podMetadata" $pod | nindent 6 }}
    spec:
      {{- include "facestream.pod" $pod | nindent 6 }}
      restartPolicy: Never
      subdomain: facestream-training
      containers:
        - name: train
          args:
            - train
            - {{ printf "/training/%s" $values.photos | quote }}
            - {{ printf "--out=/training/%s" $values.out | quote }}
            - --steps={{ int64 $values.steps }}
            {{- range $values.options }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: tensorflow, containerPort: 2222}
          {{- include "facestream.container" $pod | nindent 10 }}
            {{- range $setting, $value := $settings }}
            - {name: FACESTREAM_{{ upper $setting }}, value: {{ quote $value }}}
            {{- end }}
            {{- if gt (len $hosts) 1 }}
            - name: INDEX
              valueFrom:
                fieldRef: {fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"}
            - name: TF_CONFIG
              value: '{"cluster": {"worker": {{ toJson $hosts }}}, "task": {"type": "worker", "index": $(INDEX)}}'
            {{- end }}
---
# It gives each pod the name by which the others call it.
apiVersion: v1
kind: Service
metadata:
  {{- include "facestream.metadata" (list . "facestream-training") | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "facestream.selector" "training" | nindent 4 }}
  ports:
    - {name: tensorflow, port: 2222}
{{- end }}
