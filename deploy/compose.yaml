# A demonstration on one machine. The status page asks for the token, and is shut without one.
#   export STREAM_GP_OPERATOR_TOKEN=$(openssl rand -hex 16)
#   docker compose -f deploy/compose.yaml up --build
name: stream-gp

x-stream-gp: &stream-gp
  build: {context: .., dockerfile: deploy/Dockerfile}
  environment: &environment
    STREAM_GP_BOOTSTRAP_SERVERS: kafka:19092
    STREAM_GP_TOPIC: scans
    STREAM_GP_PARTITIONS: "3"
  depends_on:
    kafka: {condition: service_healthy}
  restart: unless-stopped

services:
  kafka:
    image: apache/kafka:4.1.1
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LOG_RETENTION_HOURS: "24"
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: /opt/kafka/bin/kafka-cluster.sh cluster-id --bootstrap-server kafka:19092
      interval: 10s
      timeout: 10s
      retries: 12

  worker:
    <<: *stream-gp
    environment:
      <<: *environment
      STREAM_GP_OPERATOR_TOKEN: ${STREAM_GP_OPERATOR_TOKEN:-}
    # Each replica's status page takes one of these ports: see `docker compose ps`.
    ports: ["127.0.0.1:9464-9466:9464"]
    stop_grace_period: 60s
    healthcheck:
      test: python -c "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/readyz')"
      interval: 10s
      start_period: 60s

  feed:
    <<: *stream-gp
    init: true
    volumes: ["./feed.py:/opt/feed.py:ro"]
    entrypoint: [sh, -c]
    # Six robots in real time: each has four scans a second, and a label for each.
    command: ["python /opt/feed.py | stream-gp produce - --key robot --delay 25 --rate 48"]

  # With --profile relay: for a bridge that writes to the broker at 127.0.0.1:9092.
  relay:
    <<: *stream-gp
    profiles: [relay]
    command: [relay]
    environment:
      <<: *environment
      STREAM_GP_FROM: ros.scan ros.odom labels
      STREAM_GP_KEY: depot

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro"]

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/stream-gp.json
    volumes: ["./grafana:/etc/grafana/provisioning:ro"]
    depends_on: [prometheus]

volumes:
  kafka:
