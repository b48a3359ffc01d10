{{/* Most take a list of the root context and a component's name. */}}

{{- define "barncount.name" -}}
{{- $release := (first .).Release.Name -}}
{{- contains "barncount" $release | ternary $release (print $release "-barncount") | trunc 36 | trimSuffix "-" }}-{{ index . 1 -}}
{{- end }}

{{- define "barncount.selector" -}}
app.kubernetes.io/name: barncount
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ index . 1 }}
{{- end }}

{{- define "barncount.metadata" -}}
{{ include "barncount.metadataIn" (append . (first .).Release.Namespace) }}
{{- end }}

{{/* The last item is the namespace. */}}
{{- define "barncount.metadataIn" -}}
name: {{ include "barncount.name" . }}
namespace: {{ last . | quote }}
labels:
  {{- include "barncount.selector" . | nindent 2 }}
{{- end }}

{{/* It takes the root context. */}}
{{- define "barncount.jobNamespace" -}}
{{ .Values.training.namespace | default (printf "%s-jobs" (printf "%s-%s" .Release.Namespace .Release.Name | replace "." "-" | trunc 58)) }}
{{- end }}

{{/* Gives the component's account, in the namespace that is the third item, the rule that is the fourth. */}}
{{- define "barncount.rights" -}}
{{- $name := include "barncount.name" . -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "barncount.metadataIn" (initial .) | nindent 2 }}
rules: [{{ last . }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "barncount.metadataIn" (initial .) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ (first .).Release.Namespace | quote }}}]
{{- end }}

{{- define "barncount.image" -}}
{{- $image := (first .).Values.image -}}
{{ required "set image.registry to where docker/build pushed the images" $image.registry }}/{{ index . 1 }}:{{ $image.tag | default (first .).Chart.AppVersion }}
{{- end }}

{{- define "barncount.secret" -}}
{{- if .Values.trial.enabled }}{{ include "barncount.name" (list . "trial") }}
{{- else }}{{ required "set existingSecret, or use values-trial.yaml" .Values.existingSecret }}
{{- end }}
{{- end }}

{{- define "barncount.tlsSecret" -}}
{{- if and .Values.trial.enabled (not .Values.entry.tlsSecret) }}{{ include "barncount.name" (list . "trial-tls") }}
{{- else }}{{ required "set entry.tlsSecret, or use values-trial.yaml" .Values.entry.tlsSecret }}
{{- end }}
{{- end }}

{{/* A list of the variable, the Secret and the key. */}}
{{- define "barncount.fromSecret" -}}
- {name: {{ index . 0 }}, valueFrom: {secretKeyRef: {name: {{ index . 1 | quote }}, key: {{ index . 2 }}}}}
{{- end }}

{{/* What every pod's spec has. The third item is its user's id. */}}
{{- define "barncount.pod" -}}
automountServiceAccountToken: {{ or (eq (index . 1) "trial-secrets") (and (eq (index . 1) "training") (eq (first .).Values.training.runner "kubernetes")) }}
enableServiceLinks: false
{{- with (first .).Values.image.pullSecrets }}
imagePullSecrets: [{{ range . }}{name: {{ quote . }}}, {{ end }}]
{{- end }}
securityContext:
  runAsNonRoot: true
  runAsUser: {{ last . }}
  runAsGroup: {{ last . }}
  fsGroup: {{ last . }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{/* What every container has. It takes a map with its cpu and memory. */}}
{{- define "barncount.container" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
resources:
  requests: {cpu: {{ quote .cpu }}, memory: {{ quote .memory }}}
  limits: {memory: {{ quote .memory }}{{ with .gpus }}, nvidia.com/gpu: {{ quote . }}{{ end }}}
{{- end }}

{{/* A Deployment down to its pod's spec. The third item is its replicas, or "" where it scales. */}}
{{- define "barncount.deployment" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "barncount.metadata" . | nindent 2 }}
spec:
  {{- with toString (last .) }}
  replicas: {{ . }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "barncount.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "barncount.selector" . | nindent 8 }}
        {{- with (first .).Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations: {{ toJson (first .).Values.podAnnotations }}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "barncount.selector" . | nindent 14 }}
{{- end }}

{{/* A Service and a disruption budget. The third item is the port, and the fourth more of its spec. */}}
{{- define "barncount.exposed" -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "barncount.metadata" . | nindent 2 }}
  annotations: {{ toJson ((last .).annotations | default dict) }}
spec:
  {{- with (last .).spec }}{{ toYaml . | nindent 2 }}{{ end }}
  selector:
    {{- include "barncount.selector" . | nindent 4 }}
  ports: [{name: main, port: {{ index . 2 }}, targetPort: main}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "barncount.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "barncount.selector" . | nindent 6 }}
{{- end }}

{{- define "barncount.gpuPlacement" -}}
tolerations: {{ toJson .Values.gpu.tolerations }}
nodeSelector: {{ toJson .Values.gpu.nodeSelector }}
{{- with .Values.gpu.runtimeClassName }}
runtimeClassName: {{ quote . }}
{{- end }}
{{- end }}
