{{- /* Made once, read back at each upgrade, and kept with the volumes that they open. */}}
{{- if .Values.trial.enabled }}
{{- $self := list $ "trial" }}
{{- $data := (lookup "v1" "Secret" .Release.Namespace (include "barncount.name" $self)).data }}
{{- if not $data }}
{{- $database := randAlphaNum 32 }}
{{- $redis := randAlphaNum 32 }}
{{- $data = dict
  "database-password" (b64enc $database)
  "database-url" (printf "postgresql://barncount:%s@%s/barncount" $database (include "barncount.name" (list $ "postgres")) | b64enc)
  "redis.conf" (printf "requirepass %s\nsave \"\"\n" $redis | b64enc)
  "redis-url" (printf "redis://:%s@%s" $redis (include "barncount.name" (list $ "redis")) | b64enc)
  "access-key-id" (randAlphaNum 20 | b64enc)
  "secret-access-key" (randAlphaNum 40 | b64enc)
  "encryption-key" (randBytes 32 | b64enc)
}}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "barncount.metadata" $self | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
data: {{ toJson $data }}
{{- if not .Values.entry.tlsSecret }}
{{- $self = list $ "trial-tls" }}
{{- $data = (lookup "v1" "Secret" .Release.Namespace (include "barncount.name" $self)).data }}
{{- if not $data }}
{{- $entry := include "barncount.name" (list $ "entry") }}
{{- $authority := genCA "barncount trial" 3650 }}
{{- $names := list "localhost" $entry (printf "%s.%s.svc" $entry .Release.Namespace) }}
{{- $signed := genSignedCert "barncount" (list "127.0.0.1") $names 825 $authority }}
{{- $data = dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $signed.Cert) "tls.key" (b64enc $signed.Key) }}
{{- end }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "barncount.metadata" $self | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
data: {{ toJson $data }}
{{- end }}
{{- end }}
