# Models move between workers, so every rule on a model aggregates the instance away. Alerts
# keep the labels that tell one deployment from another.
groups:
  - name: stream-gp-recording
    rules:
      # These add up all deployments.
      - record: model:stream_gp_predictions:rate5m
        expr: sum by (model) (rate(stream_gp_predictions_total[5m]))
      - record: model:stream_gp_labels:rate5m
        expr: sum by (model) (rate(stream_gp_labels_total[5m]))
      - record: model:stream_gp_mistakes_per_label:ratio_rate5m
        expr: sum by (model) (rate(stream_gp_mistakes_total[5m])) / model:stream_gp_labels:rate5m
      - record: model:stream_gp_label_delay_bags:mean5m
        expr: >-
          sum by (model) (rate(stream_gp_label_delay_bags_total[5m]))
          / model:stream_gp_labels:rate5m
      - record: job:stream_gp_latency_seconds:p99_5m
        expr: histogram_quantile(0.99, sum by (job, le) (rate(stream_gp_latency_seconds_bucket[5m])))

  - name: stream-gp-recording-by-deployment
    rules:
      - record: group_model:stream_gp_predictions:rate5m
        expr: sum by (job, namespace, topic, group, model) (rate(stream_gp_predictions_total[5m]))
      - record: group_model:stream_gp_labels:rate5m
        expr: sum by (job, namespace, topic, group, model) (rate(stream_gp_labels_total[5m]))
      - record: group_model:stream_gp_mistakes_per_label:ratio_rate5m
        expr: >-
          sum by (job, namespace, topic, group, model) (rate(stream_gp_mistakes_total[5m]))
          / group_model:stream_gp_labels:rate5m
      - record: group_model:stream_gp_label_delay_bags:mean5m
        expr: >-
          sum by (job, namespace, topic, group, model) (rate(stream_gp_label_delay_bags_total[5m]))
          / group_model:stream_gp_labels:rate5m
      - record: group:stream_gp_latency_seconds:p99_5m
        expr: >-
          histogram_quantile(
            0.99, sum by (job, namespace, topic, group, le) (rate(stream_gp_latency_seconds_bucket[5m]))
          )

  - name: stream-gp-models
    rules:
      # On a fast feed an alarm can come and go between two scrapes; the counter catches those.
      - alert: StreamGPDrift
        expr: >-
          max by (job, namespace, topic, group, model, signal, symptom, landmark) (
            stream_gp_drift_active == 1
            or stream_gp_drift_active
              and on (job, instance, model, signal) increase(stream_gp_drift_alarms_total[5m]) > 0
          )
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.model }} has drifted: {{ $labels.symptom }}
            {{- with $labels.landmark }}, mostly at {{ . }}{{ end }}.

      - alert: StreamGPLandmarkMissed
        expr: >-
          max by (job, namespace, topic, group, model, landmark) (stream_gp_landmark_recall) < 0.5
          and max by (job, namespace, topic, group, model, landmark) (avg_over_time(stream_gp_landmark_recall[1h])) > 0.8
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} now misses {{ $labels.landmark }} more often than not."

      # This and StreamGPMatchesStopped need no labels, but cannot tell a robot that is elsewhere
      # from one that fails to match. So they wait, heed labels that say all is well, and leave out
      # tracked sites, which know where their robots are.
      - alert: StreamGPLandmarkVanished
        expr: >-
          max by (job, namespace, topic, group, model, landmark) (stream_gp_landmark_match_rate)
          < 0.5 * max by (job, namespace, topic, group, model, landmark) (
            quantile_over_time(0.1, stream_gp_landmark_match_rate[1h] offset 20m)
          )
          unless on (job, namespace, topic, group, model) (
            stream_gp_robots or group_model:stream_gp_mistakes_per_label:ratio_rate5m < 0.02
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} has all but stopped matching {{ $labels.landmark }}."

      - alert: StreamGPIncoherent
        expr: max by (job, namespace, topic, group, model) (stream_gp_coherency_violation_rate) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            Two landmarks claim {{ $value | humanizePercentage }} of {{ $labels.model }}'s bags.
            Label the predictions marked worth_labelling.

      # Classifiers that have gone blind agree with each other, so coherency would not show this.
      - alert: StreamGPMatchesStopped
        expr: >-
          max by (job, namespace, topic, group, model) (stream_gp_match_rate)
          < 0.1 * max by (job, namespace, topic, group, model) (avg_over_time(stream_gp_match_rate[1h]))
          unless on (job, namespace, topic, group, model) (
            stream_gp_robots or group_model:stream_gp_mistakes_per_label:ratio_rate5m < 0.02
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} matches under a tenth as often as in the last hour."

      - alert: StreamGPLabelsLost
        expr: >-
          sum by (job, namespace, topic, group, model) (rate(stream_gp_expired_labels_total[5m]))
          > 0.1 * group_model:stream_gp_labels:rate5m
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Labels for {{ $labels.model }} find no bag. Check their ids, and --window."

      - alert: StreamGPLabelsLate
        expr: >-
          sum by (job, namespace, topic, group, model) (rate(stream_gp_late_labels_total[5m]))
          > 0.1 * group_model:stream_gp_labels:rate5m
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: >-
            Labels for {{ $labels.model }} come after their bags have gone, and teach nothing.
            Send them sooner, or raise --window.

      - alert: StreamGPSplitModel
        expr: >-
          count by (job, namespace, topic, group, model) (stream_gp_cumulative_mistakes) > 1
          or stream_gp_split_models > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: One key reaches several partitions, so each of its models sees only part of it.

  # A site names at most ten robots for each trouble. stream_gp_troubled_robots counts them all.
  - name: stream-gp-sites
    rules:
      - alert: StreamGPRobotLost
        expr: max by (job, namespace, topic, group, model, robot) (stream_gp_robot_trouble{trouble="lost"})
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.robot }} cannot be placed in {{ $labels.model }}.
            Drive it through known ground, or give it a hint on the status page.

      # A silent robot keeps its last state, so the second half does not count it as placed.
      - alert: StreamGPFleetLost
        expr: >-
          max by (job, namespace, topic, group, model) (stream_gp_robots{state!="placed"}) > 0
          and max by (job, namespace, topic, group, model) (stream_gp_robots{state="placed"}) == 0
          or max by (job, namespace, topic, group, model) (stream_gp_troubled_robots{trouble="lost"}) > 0
          and sum by (job, namespace, topic, group, model) (stream_gp_troubled_robots{trouble=~"lost|silent"})
          >= sum by (job, namespace, topic, group, model) (stream_gp_robots)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No robot can be placed in {{ $labels.model }}. Is it the right site for them?"

      - alert: StreamGPRobotFaulty
        expr: >-
          max by (job, namespace, topic, group, model, robot, trouble) (
            stream_gp_robot_trouble{trouble!~"lost|silent|gone|mislocalised"}
          )
        for: 30s
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.robot }} of {{ $labels.model }} has the fault {{ $labels.trouble }}.
            The status page says what to do.

      - alert: StreamGPRobotSilent
        expr: >-
          max by (job, namespace, topic, group, model, robot) (
            stream_gp_robot_trouble{trouble=~"silent|gone"}
          )
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.robot }} of {{ $labels.model }} sends no scans.
            If it has left for good, dismiss it on the status page.

      # The site has waited for several scans already, and the robot acts on its wrong pose.
      - alert: StreamGPRobotMislocalised
        expr: >-
          max by (job, namespace, topic, group, model, robot) (
            max_over_time(stream_gp_robot_trouble{trouble="mislocalised"}[1m])
          )
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.robot }} of {{ $labels.model }} is not where its own localiser says."

      - alert: StreamGPSiteNearlyFull
        expr: max by (job, namespace, topic, group, model) (stream_gp_site_fill_ratio) > 0.8 < 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} has used {{ $value | humanizePercentage }} of a site's limit."

      - alert: StreamGPSiteFull
        expr: max by (job, namespace, topic, group, model) (stream_gp_site_fill_ratio) >= 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.model }} is full, and maps no new ground. Split it between two keys."

  - name: stream-gp-workers
    rules:
      # A worker that leaves service discovery has no `up` at all, so the workers are also counted
      # against the most that ran for five minutes on end. Scaling down fires it for half an hour.
      - alert: StreamGPDown
        expr: >-
          up{job="stream-gp"} == 0 or absent(up{job="stream-gp"})
          or count by (job, namespace) (up{job="stream-gp"}) < max_over_time(
            min_over_time(count by (job, namespace) (up{job="stream-gp"})[5m:10s])[30m:30s]
          )
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A worker does not answer.

      # The lag is unknown then, and keeps its last value.
      - alert: StreamGPKafkaUnreachable
        expr: stream_gp_kafka_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A worker cannot reach Kafka. Its log says why.

      - alert: StreamGPStuck
        expr: stream_gp_healthy == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A worker can reach Kafka, but makes no progress.

      - alert: StreamGPEventsUnpublished
        expr: stream_gp_events_topic_up == 0 and stream_gp_ready == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A worker cannot use the events topic, so its sites' events are lost. Its log says why.

      - alert: StreamGPPartitionsUnserved
        expr: >-
          max by (job, namespace, topic, group) (stream_gp_topic_partitions)
          - sum by (job, namespace, topic, group) (stream_gp_partitions) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "No worker serves {{ $value }} of the partitions of {{ $labels.topic }}."

      - alert: StreamGPMemoryShort
        expr: max_over_time(stream_gp_memory_pressure[5m]) == 1
        labels: {severity: warning}
        annotations:
          summary: A worker is near its memory budget, and sheds bags that await labels.

      - alert: StreamGPMemoryFull
        expr: max_over_time(stream_gp_memory_pressure[5m]) > 1
        labels: {severity: critical}
        annotations:
          summary: >-
            A worker refuses new keys{{ if gt $value 2.0 }}, and has stopped growing its models{{ end }}.
            Raise --max-memory-mb, or add workers.

      - alert: StreamGPLagging
        expr: >-
          max by (job, namespace, topic, group, partition) (stream_gp_lag_records) > 10000
          and max by (job, namespace, topic, group, partition) (deriv(stream_gp_lag_records[5m])) >= 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Partition {{ $labels.partition }} is far behind, and is not catching up."

      - alert: StreamGPRejecting
        expr: >-
          sum by (job, namespace, topic, group, reason) (rate(stream_gp_rejected_total[5m]))
          > 0
          unless sum by (job, namespace, topic, group, reason) (rate(stream_gp_rejected_total[5m]))
          <= ignoring (reason) group_left ()
          0.01 * sum without (model) (group_model:stream_gp_predictions:rate5m)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Records are being refused as {{ $labels.reason }}. See the rejected topic."
