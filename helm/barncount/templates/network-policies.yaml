{{- define "barncount.pods" -}}
podSelector:
  matchLabels: {app.kubernetes.io/name: barncount, app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}}
  matchExpressions: [{key: app.kubernetes.io/component, operator: In, values: {{ toJson (last .) }}}]
{{- end }}

{{- if .Values.networkPolicies }}
{{- $jobs := include "barncount.jobNamespace" . }}
{{- $services := keys .Values.services | sortAlpha }}
{{- $ours := concat $services (list "recounts-worker" "training-worker" "test") }}
{{- /* Who may reach whom, and on which port. No `from` is anyone. */}}
{{- $doors := dict
  "entry" (dict "to" (list "entry") "port" "main")
  "inner" (dict "to" (list "entry") "port" "inner" "from" (list "web"))
  "web" (dict "to" (list "web") "port" "main" "from" (list "entry"))
  "metrics" (dict "to" (append $services "triton") "port" "metrics")
  "services" (dict "to" $services "port" "main" "from" (append $ours "entry"))
  "from-jobs" (dict "to" (list "training") "port" "main" "from" (list "training-job") "namespace" $jobs)
  "triton" (dict "to" (list "triton") "port" "main" "from" (list "pigs" "chickens" "training" "test"))
  "stores" (dict "to" (list "postgres" "redis" "storage") "port" "main" "from" $ours)
}}
{{- range $name, $door := $doors }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "barncount.metadata" (list $ $name) | nindent 2 }}
spec:
  {{- include "barncount.pods" (list $ $door.to) | nindent 2 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: {{ $door.port }}}]
      {{- with $door.from }}
      from:
        - {{ include "barncount.pods" (list $ .) | indent 10 | trim }}
          {{- with $door.namespace }}
          namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ quote . }}}}
          {{- end }}
      {{- end }}
{{- end }}
{{- if eq .Values.training.runner "kubernetes" }}
---
# A training Job reaches the training service and DNS, and nothing reaches it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "barncount.metadataIn" (list $ "training-job" $jobs) | nindent 2 }}
spec:
  {{- if .Values.training.namespace }}
  {{- include "barncount.pods" (list $ (list "training-job")) | nindent 2 }}
  {{- else }}
  podSelector: {}  # Whatever labels a Job gives its pod.
  {{- end }}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - ports: [{port: 50051}]
      to:
        - {{ include "barncount.pods" (list $ (list "training")) | indent 10 | trim }}
          namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ quote .Release.Namespace }}}}
{{- end }}
{{- end }}
