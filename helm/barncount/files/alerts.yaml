# docs/runbook.md has a section for each.
groups:
  - name: barncount
    rules:
      - alert: BarncountDown
        expr: >-
          up{job="barncount"} == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "A barncount process is not answering Prometheus."}
      - alert: BarncountOutage
        expr: >-
          max by (namespace) (barncount_waiting_loops) > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The database, Redis, the object store or Triton has been failing."}
      - alert: BarncountLiveFramesLate
        expr: >-
          max by (namespace, species) (barncount_backlog_age_seconds{lane="live"}) > 300
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Live frames wait over five minutes, so inventories go stale."}
      - alert: BarncountOldFramesStuck
        expr: >-
          max by (namespace, species) (barncount_backlog_age_seconds{lane="late"}) > 21600
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "Old frames have waited over six hours."}
      - alert: BarncountFramesSetAside
        expr: >-
          sum by (namespace, species) (increase(barncount_frames_total{status="set_aside"}[15m])) > 10
        for: 0m
        labels: {severity: warning}
        annotations: {summary: "Frames are failing repeatedly, and have no count."}
      - alert: BarncountCamerasDown
        expr: >-
          sum by (namespace) (max by (namespace, state) (barncount_cameras{state=~"offline|frozen"}))
          > 0.25 * sum by (namespace) (max by (namespace, state) (barncount_cameras))
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Over a quarter of all cameras are offline or frozen."}
      - alert: BarncountCallsFailing
        expr: >-
          sum by (namespace) (rate(barncount_calls_total{code=~"INTERNAL|UNAVAILABLE"}[5m]))
          > 0.05 * sum by (namespace) (rate(barncount_calls_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Over 5% of calls fail on the server."}
      - alert: BarncountTasksWaiting
        expr: >-
          max by (namespace, kind) (barncount_tasks{state="queued"}) > 0
          unless max by (namespace, kind) (barncount_tasks{state="running"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Training runs or recounts wait, and none is running."}
