{{- $self := list $ "triton" }}
{{ include "barncount.deployment" (append $self .Values.triton.replicas) }}
      {{- include "barncount.pod" (append $self 1000) | nindent 6 }}
      {{- if .Values.triton.gpus }}
      {{- include "barncount.gpuPlacement" . | nindent 6 }}
      {{- end }}
      containers:
        - name: triton
          image: {{ .Values.triton.image }}
          # The services send it each model's files, so its repository stays empty.
          args:
            - tritonserver
            - --model-repository=/models
            - --model-control-mode=explicit
            - --strict-readiness=false
            - --allow-http=false
            - --grpc-address=0.0.0.0
            - --metrics-address=0.0.0.0
            - --metrics-port=9090
            - --allow-gpu-metrics={{ gt (int .Values.triton.gpus) 0 }}
          env: [{name: HOME, value: /tmp}]
          ports:
            - {name: main, containerPort: 8001}
            - {name: metrics, containerPort: 9090}
          startupProbe: {grpc: {port: 8001}, periodSeconds: 2, failureThreshold: 150}
          readinessProbe: {grpc: {port: 8001}, timeoutSeconds: 5}
          livenessProbe: {grpc: {port: 8001}, timeoutSeconds: 10, failureThreshold: 6}
          lifecycle: {preStop: {sleep: {seconds: 10}}}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
            - {name: models, mountPath: /models}
          {{- include "barncount.container" .Values.triton | nindent 10 }}
      volumes:
        - {name: scratch, emptyDir: {}}
        - {name: models, emptyDir: {}}
  # A new pod may need the old one's GPU.
  strategy: {rollingUpdate: {maxUnavailable: 1}}
---
# Headless, so that the services see every replica.
{{ include "barncount.exposed" (concat $self (list 8001 (dict "spec" (dict "clusterIP" "None")))) }}
