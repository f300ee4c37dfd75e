{{- define "facestream.roles" -}}
podSelector:
  matchLabels: {app.kubernetes.io/name: facestream}
  matchExpressions:
    - {key: app.kubernetes.io/component, operator: In, values: {{ toJson . }}}
{{- end }}

{{- /* A policy up to its rules. It takes the root, its name, and the roles that it is for. */}}
{{- define "facestream.policy" -}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "facestream.metadata" (list (first .) (printf "facestream-%s" (index . 1))) | nindent 2 }}
spec:
  {{- include "facestream.roles" (slice . 2) | nindent 2 }}
{{- end }}

{{- $values := .Values.networkPolicy }}
# Nothing enters or leaves any pod of the namespace, but questions to DNS and what the policies below allow.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "facestream.metadata" (list . "facestream-deny") | nindent 2 }}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - to: {{ toJson $values.dns }}
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]

{{- with concat $values.consoleFrom $values.metricsFrom }}
{{ include "facestream.policy" (list $ "console" "console") }}
  policyTypes: [Ingress]
  ingress:
    - from: {{ toJson . }}
      ports: [{port: 8470}]
{{- end }}

{{- with $values.egress }}
{{ include "facestream.policy" (list $ "egress" "console" "feed" "workers") }}
  policyTypes: [Egress]
  egress: {{ toJson . }}
{{- end }}

{{- if not .Values.models.claim }}
{{ include "facestream.policy" (list . "models" "console" "workers" "pool" "training") }}
  # A policy cannot name Hugging Face, so this is HTTPS to any public address.
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
      ports: [{port: 443}]
{{- end }}

{{- if .Values.pool.enabled }}
{{ include "facestream.policy" (list . "to-pool" "console" "workers") }}
  policyTypes: [Egress]
  egress:
    - to:
        - {{ include "facestream.roles" (list "pool") | indent 10 | trim }}
      ports: [{port: 8001}]
{{ include "facestream.policy" (list . "pool" "pool") }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - {{ include "facestream.roles" (list "console" "workers") | indent 10 | trim }}
        {{- range $values.poolFrom }}
        - {{ toJson . }}
        {{- end }}
      ports: [{port: 8001}]
    {{- with $values.metricsFrom }}
    - from: {{ toJson . }}
      ports: [{port: 8002}]
    {{- end }}
{{- end }}

{{- if .Values.training.enabled }}
{{ include "facestream.policy" (list . "training" "training") }}
  # TensorFlow has no login, and runs what it is sent.
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - {{ include "facestream.roles" (list "training") | indent 10 | trim }}
      ports: [{port: 2222}]
  egress:
    - to:
        - {{ include "facestream.roles" (list "training") | indent 10 | trim }}
      ports: [{port: 2222}]
{{- end }}
