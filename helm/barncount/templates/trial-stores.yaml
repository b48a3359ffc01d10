{{- define "barncount.store.postgres" -}}
image: {{ .Values.trial.postgresImage }}
args: [postgres, -c, max_connections={{ max 300 .Values.databaseConnections }}]
env:
  - {name: POSTGRES_USER, value: barncount}
  - {name: PGDATA, value: /data/postgres}
  {{- include "barncount.fromSecret" (list "POSTGRES_PASSWORD" (include "barncount.secret" .) "database-password") | nindent 2 }}
volumeMounts:
  - {name: data, mountPath: /data}
  - {name: scratch, mountPath: /tmp}
  - {name: scratch, mountPath: /var/run/postgresql}
{{- end }}

{{- define "barncount.store.redis" -}}
image: {{ .Values.trial.redisImage }}
command: [redis-server, /etc/barncount-redis/redis.conf, --bind, 0.0.0.0]
volumeMounts: [{name: redis, mountPath: /etc/barncount-redis}]
{{- end }}

{{- define "barncount.store.storage" -}}
image: {{ .Values.trial.storageImage }}
command: [weed, server, -s3, -dir=/data, -ip=127.0.0.1, -ip.bind=127.0.0.1, -s3.ip.bind=0.0.0.0]
args: [-master.volumeSizeLimitMB=1024, -volume.max=0, -master.telemetry=false]
env:
  {{- include "barncount.fromSecret" (list "AWS_ACCESS_KEY_ID" (include "barncount.secret" .) "access-key-id") | nindent 2 }}
  {{- include "barncount.fromSecret" (list "AWS_SECRET_ACCESS_KEY" (include "barncount.secret" .) "secret-access-key") | nindent 2 }}
volumeMounts:
  - {name: data, mountPath: /data}
  - {name: scratch, mountPath: /tmp}
{{- end }}

{{- if .Values.trial.enabled }}
{{- $stores := dict
  "postgres" (dict "port" 5432 "user" 999 "memory" "1Gi" "size" .Values.trial.databaseSize)
  "redis" (dict "port" 6379 "user" 999 "memory" "256Mi")
  "storage" (dict "port" 8333 "user" 1000 "memory" "1Gi" "size" .Values.trial.storageSize)
}}
{{- range $name, $store := $stores }}
{{- $self := list $ $name }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "barncount.metadata" $self | nindent 2 }}
spec:
  serviceName: {{ include "barncount.name" $self }}
  selector:
    matchLabels:
      {{- include "barncount.selector" $self | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "barncount.selector" $self | nindent 8 }}
    spec:
      {{- include "barncount.pod" (append $self $store.user) | nindent 6 }}
      containers:
        - name: {{ $name }}
          {{- include (print "barncount.store." $name) $ | nindent 10 }}
          ports: [{name: main, containerPort: {{ $store.port }}}]
          readinessProbe: {tcpSocket: {port: main}}
          {{- include "barncount.container" (dict "cpu" "100m" "memory" $store.memory) | nindent 10 }}
      volumes:
        - {name: scratch, emptyDir: {}}
        {{- if eq $name "redis" }}
        - name: redis
          secret: {secretName: {{ include "barncount.secret" $ }}, items: [{key: redis.conf, path: redis.conf}]}
        {{- end }}
  {{- with $store.size }}
  # Helm doesn't own these claims, so they outlast an uninstall.
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $.Values.trial.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources: {requests: {storage: {{ quote . }}}}
  {{- end }}
---
{{ include "barncount.exposed" (concat $self (list $store.port dict)) }}
{{- end }}
{{- end }}
