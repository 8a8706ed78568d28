# promtool test rules rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 30s

tests:
  - name: rates add up across a move from one worker to another
    interval: 1m
    input_series:
      - {series: 'stream_gp_labels_total{model="a",instance="1"}', values: 0+600x10}
      - {series: 'stream_gp_labels_total{model="a",instance="2"}', values: 0+600x10}
      - {series: 'stream_gp_mistakes_total{model="a",kind="false_match"}', values: 0+120x10}
      - {series: 'stream_gp_mistakes_total{model="a",kind="missed_match"}', values: 0+180x10}
      - {series: 'stream_gp_label_delay_bags_total{model="a"}', values: 0+30000x10}
      - {series: 'stream_gp_latency_seconds_bucket{job="j",le="0.1"}', values: 0+5940x10}
      - {series: 'stream_gp_latency_seconds_bucket{job="j",le="+Inf"}', values: 0+6000x10}
    promql_expr_test:
      - expr: model:stream_gp_mistakes_per_label:ratio_rate5m + 0
        eval_time: 10m
        exp_samples: [{labels: '{model="a"}', value: 0.25}]
      - expr: round(model:stream_gp_label_delay_bags:mean5m)
        eval_time: 10m
        exp_samples: [{labels: '{model="a"}', value: 25}]
      - expr: round(1000 * job:stream_gp_latency_seconds:p99_5m)
        eval_time: 10m
        exp_samples: [{labels: '{job="j"}', value: 100}]

  - name: drift fires at once, also if it ended between scrapes, and then clears
    interval: 1m
    input_series:
      - series: stream_gp_drift_active{model="a",signal="error",symptom="missed_match",landmark="dock"}
        values: 0 0 1 1 0x10
      - series: stream_gp_drift_active{model="b",signal="novelty",symptom="unfamiliar_bags"}
        values: 0x14
      - {series: 'stream_gp_drift_alarms_total{model="b",signal="novelty"}', values: 0 0 1x12}
    alert_rule_test:
      - {alertname: StreamGPDrift, eval_time: 1m}
      - alertname: StreamGPDrift
        eval_time: 2m
        exp_alerts:
          - exp_labels:
              {severity: warning, model: a, signal: error, symptom: missed_match, landmark: dock}
            exp_annotations: {summary: "a has drifted: missed_match, mostly at dock."}
          - exp_labels: {severity: warning, model: b, signal: novelty, symptom: unfamiliar_bags}
            exp_annotations: {summary: "b has drifted: unfamiliar_bags."}
      - {alertname: StreamGPDrift, eval_time: 12m}

  - name: a fall fires, but what was always low does not
    interval: 1m
    input_series:
      - {series: 'stream_gp_landmark_recall{model="a",landmark="dock"}', values: 0.95x30 0.3x5}
      - {series: 'stream_gp_landmark_recall{model="a",landmark="hall"}', values: 0.3x36}
      - {series: 'stream_gp_match_rate{model="a"}', values: 0.4x30 0.01x20}
      - {series: 'stream_gp_match_rate{model="b"}', values: 0x51}
      - {series: 'stream_gp_landmark_match_rate{model="a",landmark="dock"}', values: 0.1x30 0x20}
      - {series: 'stream_gp_landmark_match_rate{model="a",landmark="hall"}', values: 0x9 0.1x20 0x20}
    alert_rule_test:
      - alertname: StreamGPLandmarkVanished
        eval_time: 47m
        exp_alerts:
          - exp_labels: {severity: warning, model: a, landmark: dock}
            exp_annotations: {summary: a has all but stopped matching dock.}
      - {alertname: StreamGPLandmarkMissed, eval_time: 30m}
      - {alertname: StreamGPMatchesStopped, eval_time: 30m}
      - alertname: StreamGPLandmarkMissed
        eval_time: 32m
        exp_alerts:
          - exp_labels: {severity: warning, model: a, landmark: dock}
            exp_annotations: {summary: a now misses dock more often than not.}
      - alertname: StreamGPMatchesStopped
        eval_time: 47m
        exp_alerts:
          - exp_labels: {severity: warning, model: a}
            exp_annotations: {summary: a matches under a tenth as often as in the last hour.}

  - name: a healthy robot that is away from landmarks is silent
    interval: 1m
    input_series:
      - {series: 'stream_gp_match_rate{model="brief"}', values: 0.4x30 0x4 0.4x20}
      - {series: 'stream_gp_match_rate{model="tracked"}', values: 0.4x30 0x25}
      - {series: 'stream_gp_match_rate{model="labelled"}', values: 0.4x30 0x25}
      - {series: 'stream_gp_landmark_match_rate{model="brief",landmark="dock"}', values: 0.4x30 0x4 0.4x20}
      - {series: 'stream_gp_landmark_match_rate{model="tracked",landmark="dock"}', values: 0.4x30 0x25}
      - {series: 'stream_gp_landmark_match_rate{model="labelled",landmark="dock"}', values: 0.4x30 0x25}
      - {series: 'stream_gp_robots{model="tracked",state="placed"}', values: 1x55}
      - {series: 'stream_gp_labels_total{model="labelled"}', values: 0+900x55}
      - {series: 'stream_gp_mistakes_total{model="labelled",kind="missed_match"}', values: 0x55}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing",model!=""}[1h])', eval_time: 55m}

  - name: labels that all come too late fire, and a few do not
    interval: 1m
    input_series:
      - {series: 'stream_gp_labels_total{model="a"}', values: 0x5}
      - {series: 'stream_gp_late_labels_total{model="a"}', values: 0+900x5}
      - {series: 'stream_gp_labels_total{model="b"}', values: 0+900x5}
      - {series: 'stream_gp_late_labels_total{model="b"}', values: 0+9x5}
    alert_rule_test:
      - alertname: StreamGPLabelsLate
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, model: a}
            exp_annotations:
              summary: >-
                Labels for a come after their bags have gone, and teach nothing.
                Send them sooner, or raise --window.

  - name: a robot's lasting trouble fires under its name, and a passing one does not
    interval: 1m
    input_series:
      - {series: 'stream_gp_robot_trouble{model="a",robot="r1",trouble="lost"}', values: 1x9}
      - {series: 'stream_gp_robot_trouble{model="a",robot="r2",trouble="lost"}', values: _ _ 1 1 stale}
      - {series: 'stream_gp_robot_trouble{model="a",robot="r3",trouble="scanner_blind"}', values: 1x9}
      - {series: 'stream_gp_robot_trouble{model="a",robot="r4",trouble="silent"}', values: 1 1 stale}
      - {series: 'stream_gp_robot_trouble{model="a",robot="r4",trouble="gone"}', values: _ _ 1 1 1 stale}
      - {series: 'stream_gp_robot_trouble{model="a",robot="r5",trouble="mislocalised"}', values: _ _ _ 1 stale}
    alert_rule_test:
      - alertname: StreamGPRobotLost
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, model: a, robot: r1}
            exp_annotations:
              summary: >-
                r1 cannot be placed in a.
                Drive it through known ground, or give it a hint on the status page.
      - alertname: StreamGPRobotFaulty
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, model: a, robot: r3, trouble: scanner_blind}
            exp_annotations:
              summary: r3 of a has the fault scanner_blind. The status page says what to do.
      - alertname: StreamGPRobotSilent
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, model: a, robot: r4}
            exp_annotations:
              summary: r4 of a sends no scans. If it has left for good, dismiss it on the status page.
      - {alertname: StreamGPRobotSilent, eval_time: 6m}
      - alertname: StreamGPRobotMislocalised
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, model: a, robot: r5}
            exp_annotations: {summary: r5 of a is not where its own localiser says.}
      - {alertname: StreamGPRobotMislocalised, eval_time: 6m}

  - name: a fleet is lost if no robot that still sends is placed
    interval: 1m
    input_series:
      - {series: 'stream_gp_robots{model="all",state="placed"}', values: 0x5}
      - {series: 'stream_gp_robots{model="all",state="tentative"}', values: 3 0 3 0 3 0}
      - {series: 'stream_gp_robots{model="all",state="lost"}', values: 0 3 0 3 0 3}
      - {series: 'stream_gp_robots{model="some",state="placed"}', values: 1x5}
      - {series: 'stream_gp_robots{model="some",state="lost"}', values: 2x5}
      - {series: 'stream_gp_troubled_robots{model="some",trouble="lost"}', values: 1x5}
      - {series: 'stream_gp_troubled_robots{model="some",trouble="silent"}', values: 1x5}
      - {series: 'stream_gp_robots{model="rest",state="placed"}', values: 1x5}
      - {series: 'stream_gp_robots{model="rest",state="lost"}', values: 2x5}
      - {series: 'stream_gp_troubled_robots{model="rest",trouble="lost"}', values: 2x5}
      - {series: 'stream_gp_troubled_robots{model="rest",trouble="silent"}', values: 1x5}
      - {series: 'stream_gp_robots{model="empty",state="placed"}', values: 0x5}
      - {series: 'stream_gp_robots{model="empty",state="lost"}', values: 0x5}
    alert_rule_test:
      - alertname: StreamGPFleetLost
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, model: all}
            exp_annotations: {summary: "No robot can be placed in all. Is it the right site for them?"}
          - exp_labels: {severity: critical, model: rest}
            exp_annotations: {summary: "No robot can be placed in rest. Is it the right site for them?"}

  - name: a site warns as it nears its limit, and is critical there
    interval: 1m
    input_series:
      - {series: 'stream_gp_site_fill_ratio{model="a"}', values: 0.5x9}
      - {series: 'stream_gp_site_fill_ratio{model="b"}', values: 0.9x9}
      - {series: 'stream_gp_site_fill_ratio{model="c"}', values: 1x9}
    alert_rule_test:
      - alertname: StreamGPSiteNearlyFull
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, model: b}
            exp_annotations: {summary: b has used 90% of a site's limit.}
      - alertname: StreamGPSiteFull
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, model: c}
            exp_annotations: {summary: "c is full, and maps no new ground. Split it between two keys."}

  - name: lasting trouble fires, and slight or brief trouble does not
    interval: 1m
    input_series:
      - {series: 'stream_gp_coherency_violation_rate{model="a"}', values: 0.25x10}
      - {series: 'stream_gp_coherency_violation_rate{model="b"}', values: 0x7 0.25x2}
      - {series: 'stream_gp_predictions_total{model="a"}', values: 0+1000x10}
      - {series: 'stream_gp_labels_total{model="a"}', values: 0x10}
      - {series: 'stream_gp_labels_total{model="b"}', values: 0+1000x10}
      - {series: 'stream_gp_expired_labels_total{model="a"}', values: 0+1000x10}
      - {series: 'stream_gp_expired_labels_total{model="b"}', values: 0+1x10}
      - {series: 'stream_gp_rejected_total{reason="invalid_json"}', values: 0+100x10}
      - {series: 'stream_gp_rejected_total{reason="duplicate_id"}', values: 0+1x10}
      - {series: 'stream_gp_lag_records{partition="0"}', values: 20000+1000x10}
      - {series: 'stream_gp_lag_records{partition="1"}', values: 90000-1000x10}
    alert_rule_test:
      - alertname: StreamGPIncoherent
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, model: a}
            exp_annotations:
              summary: Two landmarks claim 25% of a's bags. Label the predictions marked worth_labelling.
      - alertname: StreamGPLabelsLost
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, model: a}
            exp_annotations: {summary: "Labels for a find no bag. Check their ids, and --window."}
      - alertname: StreamGPRejecting
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, reason: invalid_json}
            exp_annotations:
              summary: Records are being refused as invalid_json. See the rejected topic.
      - alertname: StreamGPLagging
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, partition: "0"}
            exp_annotations: {summary: "Partition 0 is far behind, and is not catching up."}

  - name: a model on two workers fires, unless it is only moving
    interval: 1m
    input_series:
      - {series: 'stream_gp_cumulative_mistakes{model="a",instance="1"}', values: 7x5}
      - {series: 'stream_gp_cumulative_mistakes{model="a",instance="2"}', values: 9x5}
      - {series: 'stream_gp_cumulative_mistakes{model="b",instance="1"}', values: 3 3 3 3 stale}
      - {series: 'stream_gp_cumulative_mistakes{model="b",instance="2"}', values: _ _ _ 3 3 3}
      - {series: 'up{job="stream-gp",instance="1"}', values: 1x5}
      - {series: 'up{job="stream-gp",instance="2"}', values: 1 1 0 0 0 0}
    alert_rule_test:
      - alertname: StreamGPSplitModel
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, model: a}
            exp_annotations:
              summary: One key reaches several partitions, so each of its models sees only part of it.
      - alertname: StreamGPDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: stream-gp, instance: "2"}
            exp_annotations: {summary: A worker does not answer.}

  - name: a worker that leaves discovery fires, but the surge of a rolling update does not
    interval: 1m
    input_series:
      - {series: 'up{job="stream-gp",instance="1"}', values: 1x70}
      - {series: 'up{job="stream-gp",instance="2"}', values: 1x11 stale}
      - {series: 'up{job="stream-gp",instance="3"}', values: _x10 1x14 stale}
    alert_rule_test:
      - {alertname: StreamGPDown, eval_time: 20m}
      - alertname: StreamGPDown
        eval_time: 27m
        exp_alerts:
          - exp_labels: {severity: critical, job: stream-gp}
            exp_annotations: {summary: A worker does not answer.}
      - {alertname: StreamGPDown, eval_time: 60m}

  - name: two deployments with the same key are told apart
    interval: 1m
    input_series:
      - {series: 'stream_gp_cumulative_mistakes{model="a",topic="x",instance="1"}', values: 7x10}
      - {series: 'stream_gp_cumulative_mistakes{model="a",topic="y",instance="2"}', values: 9x10}
      - {series: 'stream_gp_predictions_total{model="a",topic="x"}', values: 0+90000x10}
      - {series: 'stream_gp_rejected_total{reason="invalid_json",topic="x"}', values: 0+10x10}
      - {series: 'stream_gp_rejected_total{reason="invalid_json",topic="y"}', values: 0+10x10}
      - {series: 'stream_gp_rejected_total{reason="invalid_key",topic="y"}', values: 0x10}
      - {series: 'stream_gp_topic_partitions{topic="x",instance="1"}', values: 6x10}
      - {series: 'stream_gp_partitions{topic="x",instance="1"}', values: 4x10}
      - {series: 'stream_gp_topic_partitions{topic="y",instance="2"}', values: 2x10}
      - {series: 'stream_gp_partitions{topic="y",instance="2"}', values: 2x10}
    alert_rule_test:
      - {alertname: StreamGPSplitModel, eval_time: 10m}
      - alertname: StreamGPRejecting
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, reason: invalid_json, topic: "y"}
            exp_annotations:
              summary: Records are being refused as invalid_json. See the rejected topic.
      - alertname: StreamGPPartitionsUnserved
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, topic: x}
            exp_annotations: {summary: No worker serves 2 of the partitions of x.}

  - name: a worker's own troubles fire, and a blip does not
    interval: 1m
    input_series:
      - {series: 'stream_gp_kafka_up{instance="1"}', values: 1 0 1 0 0 0}
      - {series: 'stream_gp_events_topic_up{instance="1"}', values: 0x5}
      - {series: 'stream_gp_events_topic_up{instance="2"}', values: 0x5}
      - {series: 'stream_gp_ready{instance="1"}', values: 1x5}
      - {series: 'stream_gp_ready{instance="2"}', values: 0x5}
      - {series: 'stream_gp_healthy{instance="2"}', values: 1 1 1 0 0 0}
      - {series: 'stream_gp_memory_pressure{instance="1"}', values: 0 0 1 0 0 0}
      - {series: 'stream_gp_memory_pressure{instance="2"}', values: 0 1 2 3 3 3}
    alert_rule_test:
      - {alertname: StreamGPKafkaUnreachable, eval_time: 2m}
      - alertname: StreamGPKafkaUnreachable
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: "1"}
            exp_annotations: {summary: A worker cannot reach Kafka. Its log says why.}
      - alertname: StreamGPEventsUnpublished
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: "1"}
            exp_annotations:
              summary: A worker cannot use the events topic, so its sites' events are lost. Its log says why.
      - alertname: StreamGPStuck
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: "2"}
            exp_annotations: {summary: "A worker can reach Kafka, but makes no progress."}
      - alertname: StreamGPMemoryShort
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: "1"}
            exp_annotations:
              summary: A worker is near its memory budget, and sheds bags that await labels.
      - alertname: StreamGPMemoryFull
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: "2"}
            exp_annotations:
              summary: >-
                A worker refuses new keys, and has stopped growing its models. Raise --max-memory-mb, or add
                workers.

  - name: each landmark whose surroundings changed has its own alert
    interval: 1m
    input_series:
      - series: stream_gp_drift_active{model="a",signal="change",symptom="changed_surroundings",landmark="dock"}
        values: 1x3
      - series: stream_gp_drift_active{model="a",signal="change",symptom="changed_surroundings",landmark="hall"}
        values: 1x3
    alert_rule_test:
      - alertname: StreamGPDrift
        eval_time: 1m
        exp_alerts:
          - exp_labels:
              {severity: warning, model: a, signal: change, symptom: changed_surroundings, landmark: dock}
            exp_annotations: {summary: "a has drifted: changed_surroundings, mostly at dock."}
          - exp_labels:
              {severity: warning, model: a, signal: change, symptom: changed_surroundings, landmark: hall}
            exp_annotations: {summary: "a has drifted: changed_surroundings, mostly at hall."}
