rule_files:
  - relay.rules.yml

tests:
  - name: each alert fires for the group at fault, and for no other
    interval: 1m
    input_series:
      - {series: 'stream_gp_relay_ready{topic="t",group="well"}', values: 1x20}
      - {series: 'stream_gp_relay_records_total{group="well",source="s"}', values: 0+100x20}
      - {series: 'stream_gp_relay_rejected_total{group="well",source="s"}', values: 0+5x20}
      - {series: 'stream_gp_relay_lag{group="well",source="s"}', values: 50000 20000 9x18}
      - {series: 'stream_gp_relay_ready{topic="t",group="cut-off"}', values: 1x5 0x14}
      - {series: 'stream_gp_relay_ready{topic="t",group="gone"}', values: 1x5 stale}
      - {series: 'stream_gp_relay_records_total{group="misfed",source="s"}', values: 0x20}
      - {series: 'stream_gp_relay_rejected_total{group="misfed",source="s"}', values: 0+5x20}
      - {series: 'stream_gp_relay_lag{group="slow",source="s"}', values: 0+9000x20}
    promql_expr_test:
      - expr: count by (alertname, group) (ALERTS{alertstate="firing"})
        eval_time: 19m
        exp_samples:
          - {labels: '{alertname="StreamGPRelayDown",group="cut-off"}', value: 1}
          - {labels: '{alertname="StreamGPRelayDown",group="gone"}', value: 1}
          - {labels: '{alertname="StreamGPRelayRejecting",group="misfed"}', value: 1}
          - {labels: '{alertname="StreamGPRelayBehind",group="slow"}', value: 1}
