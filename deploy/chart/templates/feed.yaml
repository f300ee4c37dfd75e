{{- if include "facestream.feeds" . }}
{{- $pod := dict "root" . "role" "feed" "values" .Values.feed }}
# Never two at once, as with the console: each would send every frame.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "facestream.metadata" (list . "facestream-feed") | nindent 2 }}
spec:
  replicas: 1
  serviceName: facestream-feed
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "facestream.selector" "feed" | nindent 6 }}
  template:
    metadata:
      {{- include "facestream.podMetadata" $pod | nindent 6 }}
    spec:
      {{- include "facestream.pod" $pod | nindent 6 }}
      terminationGracePeriodSeconds: {{ .Values.count.gracePeriodSeconds }}
      containers:
        # It has no port to probe. It exits at a fault of its own, and a camera that falls silent raises an alert.
        - name: feed
          args: [feed]
          {{- include "facestream.container" $pod | nindent 10 }}
{{- end }}
