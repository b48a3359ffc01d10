{{- define "barncount.jobSettings" -}}
RUNNER: kubernetes
JOB_IMAGE: {{ include "barncount.image" (list . "barncount-training") | quote }}
JOB_NAMESPACE: {{ include "barncount.jobNamespace" . | quote }}
JOB_GPUS: {{ quote .Values.training.gpus }}
JOB_OVERRIDES: /etc/barncount-job/job.yaml
JOBS_AT_ONCE: {{ quote .Values.training.jobsAtOnce }}
{{- end }}

{{- if eq .Values.training.runner "kubernetes" }}
{{- $self := list $ "training" }}
{{- $namespace := include "barncount.jobNamespace" . }}
{{- if not .Values.training.namespace }}
# Whoever may create a Job may mount any Secret in its namespace, and any folder of a node unless
# the namespace forbids that.
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote $namespace }}
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "barncount.metadata" (list $ "job") | nindent 2 }}
data:
  job.yaml: |
    labels:
      {{- include "barncount.selector" (list $ "training-job") | nindent 6 }}
    pod:
      {{- include "barncount.pod" (list $ "training-job" 10001) | nindent 6 }}
      serviceAccountName: {{ include "barncount.name" (list $ "training-job") }}
      {{- if .Values.training.gpus }}
      {{- include "barncount.gpuPlacement" . | nindent 6 }}
      {{- end }}
    container:
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      resources:
        requests: {cpu: {{ quote .Values.training.cpu }}, memory: {{ quote .Values.training.memory }}}
        limits: {memory: {{ quote .Values.training.memory }}}
---
# It has no rights, and no cloud identity.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "barncount.metadataIn" (list $ "training-job" $namespace) | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "barncount.metadata" $self | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccountAnnotations }}
---
{{ include "barncount.rights" (concat $self (list $namespace "{apiGroups: [batch], resources: [jobs], verbs: [create, get, delete]}")) }}
{{- end }}
