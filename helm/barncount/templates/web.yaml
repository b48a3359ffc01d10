{{- $self := list $ "web" }}
# It has no secret. It calls the entry's inner port with each visitor's session.
{{ include "barncount.deployment" (append $self .Values.web.replicas) }}
      {{- include "barncount.pod" (append $self 10001) | nindent 6 }}
      containers:
        - name: web
          image: {{ include "barncount.image" (list $ "barncount") }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [barncount, web]
          env:
            - {name: BARNCOUNT_ADDRESS, value: "{{ include "barncount.name" (list $ "inner") }}:50051"}
            - {name: BARNCOUNT_HOST, value: 0.0.0.0}
            - {name: BARNCOUNT_PLAINTEXT, value: "true"}
            - {name: BARNCOUNT_LOG_FORMAT, value: json}
          ports: [{name: main, containerPort: 8050}]
          startupProbe: {httpGet: {path: /health, port: main}, periodSeconds: 2, failureThreshold: 90}
          readinessProbe: {httpGet: {path: /health, port: main}, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /health, port: main}, timeoutSeconds: 10, failureThreshold: 6}
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          volumeMounts: [{name: scratch, mountPath: /tmp}]
          {{- include "barncount.container" .Values.web | nindent 10 }}
      volumes: [{name: scratch, emptyDir: {}}]
---
{{ include "barncount.exposed" (concat $self (list 8050 dict)) }}
