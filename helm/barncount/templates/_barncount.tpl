{{/* What the containers of barncount's own images share. Each takes the root context. */}}

{{- define "barncount.stores" -}}
{{- $secret := include "barncount.secret" . -}}
{{- $store := .Values.objectStore -}}
{{- if .Values.trial.enabled }}
{{- $endpoint := printf "http://%s:8333" (include "barncount.name" (list . "storage")) }}
{{- $store = dict "url" "s3://barncount/data" "endpoint" $endpoint "existingSecret" $secret }}
{{- end -}}
{{ include "barncount.fromSecret" (list "BARNCOUNT_DATABASE_URL" $secret "database-url") }}
{{ include "barncount.fromSecret" (list "BARNCOUNT_REDIS_URL" $secret "redis-url") }}
- {name: BARNCOUNT_OBJECT_STORE, value: {{ required "set objectStore.url, or use values-trial.yaml" $store.url | quote }}}
{{- if not (or $store.region $store.endpoint) }}{{ fail "set objectStore.region to the bucket's region" }}{{ end }}
{{- with $store.region }}
- {name: AWS_REGION, value: {{ quote . }}}
{{- end }}
{{- with $store.endpoint }}
- {name: AWS_ENDPOINT_URL, value: {{ quote . }}}
- {name: AWS_ALLOW_HTTP, value: {{ hasPrefix "http:" . | quote }}}
{{- end }}
{{- with $store.existingSecret }}
{{ include "barncount.fromSecret" (list "AWS_ACCESS_KEY_ID" . "access-key-id") }}
{{ include "barncount.fromSecret" (list "AWS_SECRET_ACCESS_KEY" . "secret-access-key") }}
{{- end }}
{{- if .Values.caBundle }}
- {name: SSL_CERT_FILE, value: /etc/barncount-ca/ca.crt}
- {name: PGSSLROOTCERT, value: /etc/barncount-ca/ca.crt}
{{- end }}
{{- end }}

{{/* The third item holds settings of the component's own. The user's go over them. */}}
{{- define "barncount.settings" -}}
{{- $ := first . -}}
{{- $all := dict "HOST" "0.0.0.0" "PLAINTEXT" "true" "LOG_FORMAT" "json" "THREADS" $.Values.countingThreads -}}
{{- $_ := set $all "TRITON_ADDRESS" (printf "%s:8001" (include "barncount.name" (list $ "triton"))) -}}
{{- $_ := set $all "TRITON_GPU" (gt (int $.Values.triton.gpus) 0) -}}
{{- $_ := set $all "TRITON_ENGINE" $.Values.triton.engine -}}
{{- $_ := set $all "TRITON_ARENA_MB" (int $.Values.triton.arenaMegabytes) -}}
{{- range list "pigs" "chickens" }}
{{- $_ := set $all (printf "%s_ADDRESS" (upper .)) (printf "%s-pods:50051" (include "barncount.name" (list $ .))) }}
{{- end }}
{{- $_ := set $all "TRAINING_ADDRESS" (printf "%s.%s.svc:50051" (include "barncount.name" (list $ "training")) $.Release.Namespace) }}
{{- range keys (pick $.Values.settings "MAIL_URL" "OIDC_CLIENT_SECRET") }}
{{- fail (printf "settings go to every service and worker; put %s in your Secret, as %s" . (. | lower | replace "_" "-")) }}
{{- end }}
{{- $all = merge (deepCopy $.Values.settings) (last .) $all }}
{{- /* Where clusters put their pods, nodes and Services. The last IPv4 range is GKE's for Services. */}}
{{- $private := "10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,100.64.0.0/10,198.18.0.0/15,34.118.224.0/20,fc00::/7" }}
{{- $_ := set $all "DENIED_NETWORKS" (list $private $all.DENIED_NETWORKS | compact | join ",") }}
{{- range $name, $value := $all }}
- {name: BARNCOUNT_{{ $name }}, value: {{ quote $value }}}
{{- end }}
{{- end }}

{{- define "barncount.mounts" -}}
- {name: scratch, mountPath: /tmp}
{{- if .Values.caBundle }}
- {name: ca, mountPath: /etc/barncount-ca}
{{- end }}
{{- end }}

{{- define "barncount.volumes" -}}
- {name: scratch, emptyDir: {}}
{{- with .Values.caBundle }}
- {name: ca, configMap: {name: {{ quote . }}}}
{{- end }}
{{- end }}

{{/* Migrations run here, under a lock in the database, so that no hook is needed. */}}
{{- define "barncount.prepare" -}}
- name: prepare
  image: {{ include "barncount.image" (list . "barncount") }}
  imagePullPolicy: {{ .Values.image.pullPolicy }}
  command: [barncount, prepare]
  terminationMessagePolicy: FallbackToLogsOnError
  env:
    {{- include "barncount.stores" . | nindent 4 }}
  volumeMounts:
    {{- include "barncount.mounts" . | nindent 4 }}
  {{- include "barncount.container" (dict "cpu" "100m" "memory" "512Mi") | nindent 2 }}
{{- end }}
