{{- if .Values.pool.enabled }}
{{- $values := .Values.pool }}
{{- $pod := dict "root" . "role" "pool" "values" $values }}
{{ include "facestream.deployment" $pod }}
      # Triton gives the calls in hand 30 s.
      terminationGracePeriodSeconds: 45
      initContainers:
        {{- range $number, $pack := $values.packs | default (list (.Values.settings.pack | default "sface")) }}
        - name: export-{{ $number }}
          args: [pool, export, /repository, --pack, {{ quote $pack }}{{ if $values.gpus }}, --gpu{{ end }}]
          {{- include "facestream.container" $pod | nindent 10 }}
        {{- end }}
      containers:
        - name: triton
          args:
            - pool
            - serve
            - /repository
            - --host=0.0.0.0
            - --metrics-port=8002
            {{- if $values.tlsSecret }}
            - --certificate=/etc/facestream/pool-tls/tls.crt
            - --key=/etc/facestream/pool-tls/tls.key
            - --clients=/etc/facestream/pool-tls/ca.crt
            {{- else }}
            - --plain
            {{- end }}
          ports:
            - {name: grpc, containerPort: 8001}
            - {name: metrics, containerPort: 8002}
          # Triton listens only when its models are loaded. Kubernetes's gRPC probe cannot speak TLS.
          startupProbe:
            tcpSocket: {port: grpc}
            periodSeconds: 5
            failureThreshold: 120
          readinessProbe:
            tcpSocket: {port: grpc}
          livenessProbe:
            httpGet: {path: /metrics, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 10
          {{- include "facestream.container" $pod | nindent 10 }}
---
# With no address of its own, its name gives each pod's. The clients choose among them, and keep to a version.
apiVersion: v1
kind: Service
metadata:
  {{- include "facestream.metadata" (list . "facestream-pool") | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "facestream.selector" "pool" | nindent 4 }}
  ports:
    - {name: grpc, port: 8001, targetPort: grpc}
{{- if include "facestream.isScaled" $pod }}
---
{{ include "facestream.scaler" $pod }}
  metrics:
    - type: Pods
      pods:
        metric: {name: facestream_pool_calls_waiting}
        target: {type: AverageValue, averageValue: {{ quote $values.callsWaiting }}}
{{- end }}
{{- end }}
