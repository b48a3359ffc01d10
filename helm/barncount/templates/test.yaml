{{- $self := list $ "test" }}
apiVersion: v1
kind: Pod
metadata:
  {{- include "barncount.metadata" $self | nindent 2 }}
  annotations: {helm.sh/hook: test, helm.sh/hook-delete-policy: before-hook-creation}
spec:
  {{- include "barncount.pod" (append $self 10001) | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: smoke
      image: {{ include "barncount.image" (list $ "barncount") }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      command: [barncount, smoke]
      env:
        {{- include "barncount.stores" $ | nindent 8 }}
        {{- include "barncount.settings" (append $self dict) | indent 8 }}
      volumeMounts:
        {{- include "barncount.mounts" $ | nindent 8 }}
      {{- include "barncount.container" (dict "cpu" "100m" "memory" "512Mi") | nindent 6 }}
  volumes:
    {{- include "barncount.volumes" $ | nindent 4 }}
{{- if .Values.training.gpus }}
{{- $self = list $ "test-training-gpu" }}
---
apiVersion: v1
kind: Pod
metadata:
  {{- include "barncount.metadata" $self | nindent 2 }}
  annotations: {helm.sh/hook: test, helm.sh/hook-delete-policy: before-hook-creation}
spec:
  {{- include "barncount.pod" (append $self 10001) | nindent 2 }}
  {{- include "barncount.gpuPlacement" . | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: gpu
      image: {{ include "barncount.image" (list $ "barncount-training") }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      command: [python, -m, barncount_training.job.gpu]
      volumeMounts: [{name: scratch, mountPath: /tmp}]
      {{- include "barncount.container" (dict "cpu" "100m" "memory" "2Gi" "gpus" 1) | nindent 6 }}
  volumes: [{name: scratch, emptyDir: {}}]
{{- end }}
