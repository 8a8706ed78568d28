groups:
  - name: stream-gp-relay
    rules:
      # The second term sees the last relay of a group vanish from service discovery.
      - alert: StreamGPRelayDown
        expr: >-
          up{job="stream-gp-relay"} == 0
          or stream_gp_relay_ready == 0
          or max by (topic, group) (max_over_time(stream_gp_relay_ready[1h]))
            unless on (topic, group) stream_gp_relay_ready
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A relay is down, or cannot reach Kafka.

      - alert: StreamGPRelayRejecting
        expr: >-
          sum by (group, source) (rate(stream_gp_relay_rejected_total[5m]))
          > sum by (group, source) (rate(stream_gp_relay_records_total[5m])) / 9
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of {{ $labels.source }} is rejected. The rejected topic says why.

      - alert: StreamGPRelayBehind
        expr: sum by (group, source) (min_over_time(stream_gp_relay_lag[5m])) > 10000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The relays stay far behind {{ $labels.source }}.
