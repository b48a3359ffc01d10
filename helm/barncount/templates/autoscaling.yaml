{{- range $name, $service := .Values.services }}
{{- if and $.Values.autoscaling.enabled $service.maxReplicas }}
{{- $self := list $ $name }}
---
{{- if and $.Values.autoscaling.kedaPrometheus (has $name (list "pigs" "chickens")) }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "barncount.metadata" $self | nindent 2 }}
spec:
  scaleTargetRef: {name: {{ include "barncount.name" $self }}}
  minReplicaCount: {{ max 1 $service.replicas }}
  maxReplicaCount: {{ $service.maxReplicas }}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: {{ quote $.Values.autoscaling.kedaPrometheus }}
        query: sum(max by (lane) (barncount_backlog_frames{namespace="{{ $.Release.Namespace }}", species="{{ trimSuffix "s" $name }}"}))
        threshold: {{ quote $.Values.autoscaling.backlogPerReplica }}
    # An empty backlog alone doesn't mean that fewer replicas would keep up.
    - {type: cpu, metricType: Utilization, metadata: {value: "70"}}
{{- else }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "barncount.metadata" $self | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "barncount.name" $self }}}
  minReplicas: {{ max 1 $service.replicas }}
  maxReplicas: {{ $service.maxReplicas }}
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}
{{- end }}
{{- end }}
{{- end }}
