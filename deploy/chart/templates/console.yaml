{{- $pod := dict "root" . "role" "console" "values" .Values.console }}
{{- $isOnNetwork := include "facestream.consoleIsOnNetwork" . }}
# A StatefulSet makes a pod only when the one before has gone. A Deployment overlaps them when one is evicted.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "facestream.metadata" (list . "facestream-console") | nindent 2 }}
spec:
  replicas: 1
  serviceName: facestream-console
  # In order, a pod that never became ready would hold up the upgrade that mends it.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "facestream.selector" "console" | nindent 6 }}
  template:
    metadata:
      {{- include "facestream.podMetadata" $pod | nindent 6 }}
    spec:
      {{- include "facestream.pod" $pod | nindent 6 }}
      terminationGracePeriodSeconds: {{ .Values.count.gracePeriodSeconds }}
      initContainers:
        - name: add-site
          args:
            - site
            - add
            - {{ include "facestream.site" . | quote }}
            - --exist-ok
            {{- range $resource, $most := .Values.quotas }}
            - --{{ $resource }}={{ kindIs "string" $most | ternary $most (int64 $most) }}
            {{- end }}
          {{- include "facestream.container" $pod | nindent 10 }}
      containers:
        - name: console
          {{- if include "facestream.watchesFolder" . }}
          args: [run, /recordings, --watch, --serve]
          {{- else if and (include "facestream.followsCameras" .) (not (include "facestream.onCluster" .)) }}
          args: [run, --serve]
          {{- else }}
          args: [serve]
          {{- end }}
          ports:
            - {name: console, containerPort: 8470}
          {{- $scheme := empty .Values.console.tlsSecret | ternary "HTTP" "HTTPS" }}
          {{- $request := printf "httpGet: {path: /healthz, port: console, scheme: %s}" $scheme }}
          {{- $origin := printf "%s://127.0.0.1:8470" (lower $scheme) }}
          {{- $onLoopback := printf "exec: {command: [healthcheck, '%s/healthz']}" $origin }}
          {{- $probe := empty $isOnNetwork | ternary $onLoopback $request }}
          # It listens only after it has opened the store and loaded what it needs.
          startupProbe:
            {{ $probe }}
            periodSeconds: 5
            timeoutSeconds: 20
            failureThreshold: 360
          readinessProbe:
            {{ $probe }}
            periodSeconds: 30
            timeoutSeconds: 20
          # A restart stops the count and the doors too, so it waits for 5 minutes of failures.
          livenessProbe:
            # With no token this is refused before the store is asked. No restart brings back a store that is away.
            exec: {command: [healthcheck, "{{ $origin }}/metrics"]}
            periodSeconds: 60
            timeoutSeconds: 20
            failureThreshold: 5
          {{- include "facestream.container" $pod | nindent 10 }}
            {{- with .Values.console.trustedProxies }}
            - {name: FORWARDED_ALLOW_IPS, value: {{ join "," . | quote }}}
            {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "facestream.metadata" (list . "facestream-console") | nindent 2 }}
spec:
  selector:
    {{- include "facestream.selector" "console" | nindent 4 }}
  ports:
    - name: console
      port: 8470
      targetPort: console
      appProtocol: {{ lower $scheme }}
