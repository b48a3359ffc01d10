{{- /* Refuses values with which the pods could use up PostgreSQL's connections. */}}
{{- $workloads := append (values .Values.services) .Values.workers.recounts }}
{{- if eq .Values.training.runner "celery" }}
{{- $workloads = append $workloads .Values.workers.training }}
{{- end }}
{{- $total := 0 }}
{{- range $workloads }}
{{- $pods := max .replicas (and $.Values.autoscaling.enabled .maxReplicas | default 0) }}
{{- /* An upgrade adds a quarter, rounded up. */}}
{{- $total = add $total (mul (add $pods (div (add $pods 3) 4)) ($.Values.settings.DATABASE_CONNECTIONS | default .connections)) }}
{{- end }}
{{- if gt $total (int64 .Values.databaseConnections) }}
{{- fail (printf "the pods may open %d connections to PostgreSQL. Let it accept that many, or put PgBouncer before it, and then raise databaseConnections" $total) }}
{{- end }}
