{{- /* A Job makes the Secrets, since a template would make new ones wherever it is rendered
without a cluster. Helm doesn't own them, so they are kept with the volumes that they open. */}}
{{- define "barncount.trialSecretsPod" -}}
{{- $self := list . "trial-secrets" -}}
{{ include "barncount.pod" (append $self 10001) }}
serviceAccountName: {{ include "barncount.name" $self }}
restartPolicy: OnFailure
containers:
  - name: secrets
    image: {{ include "barncount.image" (list . "barncount") }}
    imagePullPolicy: {{ .Values.image.pullPolicy }}
    command: [python, -m, barncount.server.app.trial_secrets]
    args: [{{ quote .Release.Namespace }}, {{ include "barncount.name" (list . "") | trimSuffix "-" }}]
    {{- include "barncount.container" (dict "cpu" "100m" "memory" "512Mi") | nindent 4 }}
{{- end }}

{{- if .Values.trial.enabled }}
{{- $self := list $ "trial-secrets" }}
{{- $pod := include "barncount.trialSecretsPod" . }}
apiVersion: batch/v1
kind: Job
metadata:
  # A Job's pod can't be changed, so another pod needs another name.
  name: {{ include "barncount.name" $self }}-{{ print $pod .Values.podLabels .Values.podAnnotations | sha256sum | trunc 8 }}
  namespace: {{ quote .Release.Namespace }}
spec:
  template:
    metadata:
      labels:
        {{- include "barncount.selector" $self | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      {{- $pod | nindent 6 }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "barncount.metadata" $self | nindent 2 }}
---
{{ include "barncount.rights" (concat $self (list .Release.Namespace "{apiGroups: [''], resources: [secrets], verbs: [create]}")) }}
{{- end }}
