{{- $self := list $ "entry" }}
{{- $config := tpl (.Files.Get "files/nginx.conf") . }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "barncount.metadata" $self | nindent 2 }}
data:
  nginx.conf: |
    {{- $config | nindent 4 }}
---
{{ include "barncount.deployment" (append $self .Values.entry.replicas) }}
      {{- include "barncount.pod" (append $self 101) | nindent 6 }}
      containers:
        - name: nginx
          image: {{ .Values.entry.image }}
          # It reloads when its certificate is renewed.
          command:
            - sh
            - -c
            - |
              digest() { cksum </etc/barncount-tls/tls.crt; }
              loaded=`digest`
              while sleep 60; do
                found=`digest`
                [ "$found" = "$loaded" ] || kill -HUP $$$$
                loaded=$found
              done &
              exec nginx -e stderr -c /etc/barncount-entry/nginx.conf
          env: [{name: CONFIG_DIGEST, value: {{ sha256sum $config | quote }}}]
          ports: [{name: main, containerPort: 8443}, {name: inner, containerPort: 50051}]
          readinessProbe: {tcpSocket: {port: main}}
          livenessProbe: {tcpSocket: {port: main}, failureThreshold: 6}
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
            - {name: config, mountPath: /etc/barncount-entry}
            - {name: tls, mountPath: /etc/barncount-tls}
          {{- include "barncount.container" .Values.entry | nindent 10 }}
      volumes:
        - {name: scratch, emptyDir: {}}
        - {name: config, configMap: {name: {{ include "barncount.name" $self }}}}
        - {name: tls, secret: {secretName: {{ include "barncount.tlsSecret" . | quote }}}}
---
{{- $more := dict "spec" (dict "type" .Values.entry.serviceType) "annotations" .Values.entry.serviceAnnotations }}
{{ include "barncount.exposed" (concat $self (list 443 $more)) }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "barncount.metadata" (list $ "inner") | nindent 2 }}
spec:
  selector:
    {{- include "barncount.selector" $self | nindent 4 }}
  ports: [{name: inner, port: 50051, targetPort: inner}]
