{{/* What the values say of the site. A template that answers a question gives "true" or nothing. */}}

{{- define "facestream.site" -}}
{{ .Values.site | default (.Release.Namespace | replace "-" "_") }}
{{- end }}

{{- define "facestream.onCluster" -}}
{{ if hasKey .Values.settings "cluster" }}true{{ end }}
{{- end }}

{{- define "facestream.watchesFolder" -}}
{{ if and .Values.count.enabled .Values.count.recordingsClaim }}true{{ end }}
{{- end }}

{{- define "facestream.followsCameras" -}}
{{ if and .Values.count.enabled .Values.settings.cameras (not .Values.count.recordingsClaim) }}true{{ end }}
{{- end }}

{{- define "facestream.feeds" -}}
{{ if and (include "facestream.onCluster" .) (include "facestream.followsCameras" .) }}true{{ end }}
{{- end }}

{{- define "facestream.backsUp" -}}
{{ if and .Values.backup.enabled (not (include "facestream.onCluster" .)) }}true{{ end }}
{{- end }}

{{- define "facestream.consoleIsOnNetwork" -}}
{{ if or .Values.console.tlsSecret .Values.console.plain }}true{{ end }}
{{- end }}

{{/* The labels that choose one role's pods. It takes the role. */}}
{{- define "facestream.selector" -}}
app.kubernetes.io/name: facestream
app.kubernetes.io/component: {{ . }}
{{- end }}

{{- define "facestream.labels" -}}
app.kubernetes.io/name: facestream
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* An object's metadata. It takes the root and the name. Names are fixed, so Helm refuses a second site here. */}}
{{- define "facestream.metadata" -}}
{{- $root := first . -}}
name: {{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "facestream.labels" $root | nindent 2 }}
{{- end }}
