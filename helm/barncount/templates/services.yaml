{{- range $name, $service := .Values.services }}
{{- $self := list $ $name }}
{{- $scales := and $.Values.autoscaling.enabled $service.maxReplicas }}
{{- $startsJobs := and (eq $name "training") (eq $.Values.training.runner "kubernetes") }}
{{- $own := dict "PORT" 50051 "METRICS_PORT" 9090 "DATABASE_CONNECTIONS" $service.connections }}
{{- if $startsJobs }}
{{- $own = merge $own (include "barncount.jobSettings" $ | fromYaml) }}
{{- end }}
---
{{ include "barncount.deployment" (append $self (ternary "" $service.replicas (not (not $scales)))) }}
      {{- include "barncount.pod" (append $self 10001) | nindent 6 }}
      serviceAccountName: {{ include "barncount.name" (list $ (ternary "training" "services" $startsJobs)) }}
      initContainers:
        {{- include "barncount.prepare" $ | nindent 8 }}
      containers:
        - name: {{ $name }}
          image: {{ include "barncount.image" (list $ "barncount") }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          command: [barncount, serve, {{ $name }}]
          env:
            {{- include "barncount.stores" $ | nindent 12 }}
            {{- with get (dict "ingestion" "oidc-client-secret" "alerts" "mail-url") $name }}
            {{- include "barncount.fromSecret" (list "BARNCOUNT_ENCRYPTION_KEY" (include "barncount.secret" $) "encryption-key") | nindent 12 }}
            - name: BARNCOUNT_{{ . | upper | replace "-" "_" }}
              valueFrom: {secretKeyRef: {name: {{ include "barncount.secret" $ | quote }}, key: {{ . }}, optional: true}}
            {{- end }}
            {{- include "barncount.settings" (append $self $own) | indent 12 }}
          ports:
            - {name: main, containerPort: 50051}
            - {name: metrics, containerPort: 9090}
          startupProbe: {grpc: {port: 50051}, periodSeconds: 2, failureThreshold: 90}
          readinessProbe: {grpc: {port: 50051}, timeoutSeconds: 5}
          livenessProbe: {grpc: {port: 50051}, timeoutSeconds: 10, failureThreshold: 6}
          # Calls still arrive until the Service has dropped the pod.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          volumeMounts:
            {{- include "barncount.mounts" $ | nindent 12 }}
            {{- if $startsJobs }}
            - {name: job, mountPath: /etc/barncount-job}
            {{- end }}
          {{- include "barncount.container" $service | nindent 10 }}
      volumes:
        {{- include "barncount.volumes" $ | nindent 8 }}
        {{- if $startsJobs }}
        - {name: job, configMap: {name: {{ include "barncount.name" (list $ "job") }}}}
        {{- end }}
---
{{ include "barncount.exposed" (concat $self (list 50051 dict)) }}
{{- if has $name (list "pigs" "chickens") }}
---
# Headless, so that a recount sees every replica. nginx needs the other, as it resolves a name once.
apiVersion: v1
kind: Service
metadata:
  {{- include "barncount.metadata" (list $ (print $name "-pods")) | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "barncount.selector" $self | nindent 4 }}
  ports: [{name: main, port: 50051, targetPort: main}]
{{- end }}
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "barncount.metadata" (list $ "services") | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccountAnnotations }}
