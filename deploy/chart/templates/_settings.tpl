{{/* Makes a table's whole numbers integers, in place. Helm holds floats, which a cluster's clients do not take. */}}
{{- define "facestream.mendNumbers" -}}
{{- $table := . }}
{{- range $name, $value := $table }}
  {{- if and (kindIs "float64" $value) (eq (floor $value) $value) }}
    {{- $_ := set $table $name (int64 $value) }}
  {{- end }}
  {{- range kindIs "slice" $value | ternary $value (list $value) }}
    {{- if kindIs "map" . }}
      {{- include "facestream.mendNumbers" . }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{/* The settings file of a role: the site's own, and what follows from the chart. It takes the root and the role. */}}
{{- define "facestream.settings" -}}
{{- $root := first . }}
{{- $role := last . }}
{{- $values := $root.Values }}
{{- $own := dict "site" (include "facestream.site" $root) }}

{{- $web := dict "port" 8470 }}
{{- if $values.console.tlsSecret }}
  {{- $_ := set $web "certificate" "/etc/facestream/console-tls/tls.crt" }}
  {{- $_ := set $web "key" "/etc/facestream/console-tls/tls.key" }}
{{- else if $values.console.plain }}
  {{- $_ := set $web "plain_http" true }}
{{- end }}
{{- if include "facestream.consoleIsOnNetwork" $root }}
  {{- $_ := set $web "host" "0.0.0.0" }}
{{- end }}
{{- $_ := set $own "web" $web }}

{{- if $values.pool.enabled }}
  {{- $pool := dict "servers" (printf "facestream-pool.%s.svc:8001" $root.Release.Namespace) }}
  {{- if $values.pool.tlsSecret }}
    {{- $_ := set $pool "certificate" "/etc/facestream/pool-tls/ca.crt" }}
    {{- $_ := set $pool "client_certificate" "/etc/facestream/pool-tls/tls.crt" }}
    {{- $_ := set $pool "client_key" "/etc/facestream/pool-tls/tls.key" }}
  {{- else }}
    {{- $_ := set $pool "plain" true }}
  {{- end }}
  {{- $_ := set $own "pool" $pool }}
{{- end }}

{{- $settings := mergeOverwrite (deepCopy $values.settings) $own }}
{{- if $values.workers.enabled }}
  {{- $tasks := $settings.tasks | default dict }}
  {{- $_ := set $tasks "folder" "/jobs" }}
  {{- $_ := set $tasks "jobs_at_once" (eq $role "workers" | ternary $values.workers.jobsAtOnce 0) }}
  {{- /* Only the console watches folders, or each file would be submitted by every worker. */}}
  {{- $_ := set $settings "tasks" (eq $role "workers" | ternary (omit $tasks "watch") $tasks) }}
{{- end }}
{{- include "facestream.mendNumbers" $settings }}
{{- toToml $settings | trim }}
{{- end }}
