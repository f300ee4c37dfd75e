{{/*
The parts of a pod. Each takes a dict with:
  root      the chart's context
  role      console, feed, workers, backup, pool or training
  values    that role's values
*/}}

{{/* The pool and the training know nothing of the site: no settings, no secrets and no store. */}}
{{- define "facestream.opensSite" -}}
{{ if not (has .role (list "pool" "training")) }}true{{ end }}
{{- end }}

{{/* Each volume of a pod, by name: where it is mounted, and its source. */}}
{{- define "facestream.volumes" -}}
{{- $values := .root.Values -}}
tmp: {path: /tmp, source: {emptyDir: {}}}
data:
  path: /var/lib/facestream
  {{- if has .role (list "console" "backup") }}
  source: {persistentVolumeClaim: {claimName: facestream-data}}
  {{- else }}
  source: {emptyDir: {}}
  {{- end }}
{{- with $values.models.claim }}
models: {path: /models, readOnly: true, source: {persistentVolumeClaim: {claimName: {{ quote . }}, readOnly: true}}}
{{- end }}
{{- if include "facestream.opensSite" . }}
settings: {path: /etc/facestream/settings, readOnly: true, source: {configMap: {name: facestream}}}
{{- if or $values.secrets $values.workers.enabled }}
secrets:
  path: /etc/facestream/secrets
  readOnly: true
  source:
    projected:
      defaultMode: 0440
      sources:
        {{- range $values.secrets }}
        - secret: {{ toJson . }}
        {{- end }}
        {{- if $values.workers.enabled }}
        - secret:
            name: {{ quote $values.workers.database.name }}
            items: [{key: {{ quote $values.workers.database.key }}, path: tasks.database}]
        {{- end }}
{{- end }}
{{- end }}
{{- if and $values.pool.enabled $values.pool.tlsSecret (has .role (list "console" "workers" "pool")) }}
pool-tls:
  path: /etc/facestream/pool-tls
  readOnly: true
  source: {secret: {secretName: {{ quote $values.pool.tlsSecret }}, defaultMode: 0440}}
{{- end }}
{{- if and $values.workers.enabled (has .role (list "console" "workers")) }}
jobs: {path: /jobs, source: {persistentVolumeClaim: {claimName: facestream-jobs}}}
{{- end }}
{{- if and (eq .role "console") $values.console.tlsSecret }}
console-tls:
  path: /etc/facestream/console-tls
  readOnly: true
  source: {secret: {secretName: {{ quote $values.console.tlsSecret }}, defaultMode: 0440}}
{{- end }}
{{- if and (eq .role "console") (include "facestream.watchesFolder" .root) }}
recordings:
  path: /recordings
  readOnly: true
  source: {persistentVolumeClaim: {claimName: {{ quote $values.count.recordingsClaim }}, readOnly: true}}
{{- end }}
{{- if eq .role "backup" }}
backups: {path: /backups, source: {persistentVolumeClaim: {claimName: facestream-backups}}}
{{- else if eq .role "training" }}
training: {path: /training, source: {persistentVolumeClaim: {claimName: {{ quote $values.training.claim }}}}}
{{- else if eq .role "pool" }}
repository: {path: /repository, source: {emptyDir: {}}}
{{- /* Triton passes tensors to its Python backend there. */}}
shared-memory: {path: /dev/shm, source: {emptyDir: {medium: Memory}}}
{{- end }}
{{- end }}

{{- define "facestream.podMetadata" -}}
labels:
  {{- include "facestream.selector" .role | nindent 2 }}
  app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
{{- if include "facestream.opensSite" . }}
annotations:
  {{- /* Settings are read at the start, so new ones must make a new pod. */}}
  facestream/settings: {{ include "facestream.settings" (list .root .role) | sha256sum | quote }}
{{- end }}
{{- end }}

{{/* All of a pod's spec but its containers. */}}
{{- define "facestream.pod" -}}
serviceAccountName: facestream
automountServiceAccountToken: false
{{- /* They would be variables named FACESTREAM_..., like the settings. */}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  {{- /* Otherwise every mount goes through all the crops, and opens them to the group. */}}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with .root.Values.image.pullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- with .values.nodeSelector }}
nodeSelector: {{ toJson . }}
{{- end }}
{{- with .values.tolerations }}
tolerations: {{ toJson . }}
{{- end }}
volumes:
  {{- range $name, $volume := include "facestream.volumes" . | fromYaml }}
  - {{ merge (dict "name" $name) $volume.source | toJson }}
  {{- end }}
  {{- range .root.Values.extraVolumes }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{/* All of a container but its name, arguments, ports and probes. It ends in env, which the caller may add to. */}}
{{- define "facestream.container" -}}
{{- $values := .root.Values }}
{{- $volumes := include "facestream.volumes" . | fromYaml }}
{{- $resources := deepCopy .values.resources }}
{{- if .values.gpus }}
  {{- $_ := set $resources.limits "nvidia.com/gpu" .values.gpus }}
{{- end }}
{{- $repository := .values.repository | default $values.image.repository -}}
image: {{ printf "%s:%s" $repository ($values.image.tag | default .root.Chart.AppVersion) | quote }}
imagePullPolicy: {{ $values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
resources: {{ toJson $resources }}
terminationMessagePolicy: FallbackToLogsOnError
volumeMounts:
  {{- range $name, $volume := $volumes }}
  - {name: {{ $name }}, mountPath: {{ $volume.path }}, readOnly: {{ $volume.readOnly | default false }}}
  {{- end }}
  {{- range $values.extraVolumeMounts }}
  - {{ toJson . }}
  {{- end }}
env:
  {{- if $volumes.settings }}
  - name: FACESTREAM_CONFIG
    value: {{ $volumes.settings.path }}/{{ eq .role "workers" | ternary "workers" "site" }}.toml
  {{- end }}
  {{- if $volumes.secrets }}
  - {name: FACESTREAM_SECRETS, value: {{ $volumes.secrets.path }}}
  {{- end }}
  {{- if $volumes.models }}
  - {name: FACESTREAM_MODELS, value: {{ $volumes.models.path }}}
  {{- end }}
  {{- if not (and $volumes.settings $values.settings.workers) }}
  {{- /* A process sees all the node's cores, and would start a worker for each. */}}
  - name: FACESTREAM_WORKERS
    valueFrom: {resourceFieldRef: {resource: limits.cpu}}
  {{- end }}
{{- end }}
