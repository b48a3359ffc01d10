# Each rule is quiet through half an hour of normal figures, and fires in the hour after.
rule_files: [../../helm/barncount/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="barncount"}', values: 1x30 0x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples: [{labels: '{alertname="BarncountDown"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'barncount_waiting_loops', values: 0x10 2 2 0x17 2x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples: [{labels: '{alertname="BarncountOutage"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'barncount_backlog_age_seconds{lane="live"}', values: 5x30 60+60x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples: [{labels: '{alertname="BarncountLiveFramesLate"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'barncount_backlog_age_seconds{lane="late"}', values: 9000x30 22000x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples: [{labels: '{alertname="BarncountOldFramesStuck"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'barncount_frames_total{status="set_aside"}', values: 0x10 3x20 3+2x60}
      - {series: 'barncount_frames_total{status="counted"}', values: 0+100x90}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples: [{labels: '{alertname="BarncountFramesSetAside"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'barncount_cameras{state="offline"}', values: 1x30 4x60}
      - {series: 'barncount_cameras{state="online"}', values: 9x30 6x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples: [{labels: '{alertname="BarncountCamerasDown"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'barncount_calls_total{code="UNAVAILABLE"}', values: 0+1x30 40+20x60}
      - {series: 'barncount_calls_total{code="OK"}', values: 0+100x91}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples: [{labels: '{alertname="BarncountCallsFailing"}', value: 1}]
  - interval: 1m
    input_series:
      - {series: 'barncount_tasks{state="queued"}', values: 1x90}
      - {series: 'barncount_tasks{state="running"}', values: 1x30 0x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples: [{labels: '{alertname="BarncountTasksWaiting"}', value: 1}]
