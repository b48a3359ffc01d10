{{- range $kind, $worker := .Values.workers }}
{{- if or (eq $kind "recounts") (eq $.Values.training.runner "celery") }}
{{- $self := list $ (print $kind "-worker") }}
{{- $gpus := eq $kind "training" | ternary (int $.Values.training.gpus) 0 }}
---
{{ include "barncount.deployment" (append $self $worker.replicas) }}
      {{- include "barncount.pod" (append $self 10001) | nindent 6 }}
      serviceAccountName: {{ include "barncount.name" (list $ "services") }}
      {{- if $gpus }}
      {{- include "barncount.gpuPlacement" $ | nindent 6 }}
      {{- end }}
      terminationGracePeriodSeconds: 60
      initContainers:
        {{- include "barncount.prepare" $ | nindent 8 }}
      containers:
        - name: worker
          image: {{ include "barncount.image" (list $ (eq $kind "training" | ternary "barncount-training" "barncount")) }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          command: [barncount, worker, {{ $kind }}]
          env:
            {{- include "barncount.stores" $ | nindent 12 }}
            {{- include "barncount.settings" (append $self (dict "DATABASE_CONNECTIONS" $worker.connections "TRAINING_GPU" (gt $gpus 0))) | indent 12 }}
          volumeMounts:
            {{- include "barncount.mounts" $ | nindent 12 }}
          {{- include "barncount.container" (merge (dict "gpus" $gpus) $worker) | nindent 10 }}
      volumes:
        {{- include "barncount.volumes" $ | nindent 8 }}
  {{- if $gpus }}
  # A new pod may need the old one's GPU.
  strategy: {rollingUpdate: {maxUnavailable: 1}}
  {{- end }}
{{- end }}
{{- end }}
