{{- /* Values that would install, and then not work or not be safe. This renders nothing. */}}
{{- $values := .Values }}
{{- $onCluster := include "facestream.onCluster" . }}

{{- $site := include "facestream.site" . }}
{{- if not (regexMatch "^[a-z][a-z0-9_]{0,31}$" $site) }}
  {{- fail (printf "%q cannot be a site's name. Set site to at most 32 small letters, digits and _, with a letter first." $site) }}
{{- end }}

{{- $toml := toToml $values.settings }}
{{- with regexFind "(?mi)^ *\"?([\\w.-]*(password|secret|token|api-?key)|database|key|authorization)\"? =" $toml }}
  {{- fail (printf "settings has a value for %s, which would lie in a ConfigMap. Put it in a Secret, and name that under secrets." (trimAll " =" .)) }}
{{- end }}
{{- if regexMatch "(?mi)^ *(address|url) = .*://.*(@|(password|passwd|pwd|token)=)" $toml }}
  {{- fail "settings has an address with a login in it, which would lie in a ConfigMap. Put it in a Secret, and name that under secrets." }}
{{- end }}
{{- range $path := list "site" "data" "models" "web.host" "web.port" "web.certificate" "web.plain_http" }}
  {{- $table := hasPrefix "web." $path | ternary ($values.settings.web | default dict) $values.settings }}
  {{- if hasKey $table (trimPrefix "web." $path) }}
    {{- fail (printf "The chart sets settings.%s itself. See the values site, storage, models and console." $path) }}
  {{- end }}
{{- end }}

{{- if or (include "facestream.followsCameras" .) (include "facestream.watchesFolder" .) }}
  {{- if not $values.settings.timezone }}
    {{- fail "Set settings.timezone, such as Asia/Shanghai. The rules count by the site's days, and a pod knows only UTC." }}
  {{- end }}
{{- end }}
{{- if include "facestream.watchesFolder" . }}
  {{- if $onCluster }}
    {{- fail "count.recordingsClaim is for SQLite. On a cluster, send files with 'facestream feed'." }}
  {{- end }}
  {{- range $values.settings.cameras }}
    {{- if .address }}
      {{- fail (printf "With count.recordingsClaim the camera %s would not be followed. Leave out either the claim or its address." .name) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- if and $values.console.tlsSecret $values.console.plain }}
  {{- fail "Give either console.tlsSecret or console.plain." }}
{{- end }}
{{- if and (or $values.ingress.host $values.monitoring.enabled) (not (include "facestream.consoleIsOnNetwork" .)) }}
  {{- fail "Passwords and faces would cross the network unencrypted. Set console.tlsSecret, or console.plain if something else encrypts the way to the pod." }}
{{- end }}
{{- if and $values.ingress.host (not $values.console.trustedProxies) }}
  {{- fail "Give the ingress controller's addresses in console.trustedProxies. Otherwise all users seem to be at one address, and share its limit of wrong passwords." }}
{{- end }}
{{- if and $values.ingress.host (not $values.networkPolicy.consoleFrom) }}
  {{- fail "Name the ingress controller in networkPolicy.consoleFrom, or it cannot reach the console." }}
{{- end }}
{{- if and $values.monitoring.enabled (not $values.networkPolicy.metricsFrom) }}
  {{- fail "Name Prometheus in networkPolicy.metricsFrom, or it cannot reach the metrics." }}
{{- end }}
{{- $web := $values.settings.web | default dict }}
{{- $otherPool := dig "servers" "" ($values.settings.pool | default dict) }}
{{- if or $onCluster (include "facestream.followsCameras" .) $values.settings.doors $otherPool $web.sso $web.webhooks }}
  {{- if not $values.networkPolicy.egress }}
    {{- fail "The settings name cameras or servers, and no pod may reach them. List them in networkPolicy.egress." }}
  {{- end }}
{{- end }}

{{- if $values.workers.enabled }}
  {{- if not $onCluster }}
    {{- fail "workers need settings.cluster, since only the console's pod can reach a store on SQLite. That pod runs the jobs itself: see settings.tasks.jobs_at_once." }}
  {{- end }}
  {{- if not $values.workers.database.name }}
    {{- fail "workers need a queue in Postgres. Name the Secret with its address in workers.database." }}
  {{- end }}
  {{- if pick ($values.settings.tasks | default dict) "folder" "jobs_at_once" }}
    {{- fail "With workers, the chart sets settings.tasks.folder and jobs_at_once itself. See workers.storage and workers.jobsAtOnce." }}
  {{- end }}
{{- end }}

{{- if $values.pool.enabled }}
  {{- if eq (not $values.pool.tlsSecret) (not $values.pool.plain) }}
    {{- fail "Faces cross the network to the pool. Set either pool.tlsSecret, or pool.plain if something else encrypts the way." }}
  {{- end }}
  {{- if $otherPool }}
    {{- fail "With pool.enabled, the chart sets settings.pool.servers itself." }}
  {{- end }}
{{- end }}

{{- if and $values.training.enabled (not $values.training.claim) }}
  {{- fail "training needs training.claim, the volume with the photos." }}
{{- end }}
