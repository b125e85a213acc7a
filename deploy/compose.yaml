# Everything on one machine, on its CPU. docs/deploying.md has the steps.
name: bildtext

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

x-settings: &settings
  BILDTEXT_KAFKA: kafka:19092
  BILDTEXT_REDIS: redis://redis:6379
  BILDTEXT_REDIS_PASSWORD: ${REDIS_PASSWORD:?set it in deploy/.env}
  BILDTEXT_TRITON: triton:8001
  BILDTEXT_METRICS_PORT: 9400
  # After a reboot Docker starts all containers at once.
  BILDTEXT_STARTUP_SECONDS: 60

x-bildtext: &bildtext
  <<: *confined
  image: bildtext
  pull_policy: never
  init: true
  read_only: true
  tmpfs: [/tmp]
  depends_on:
    kafka: {condition: service_healthy}
    redis: {condition: service_healthy}
    triton: {condition: service_healthy}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:9400/ready', timeout=4)"]
    interval: 15s
    timeout: 5s
    start_period: 2m

services:
  kafka:
    <<: *confined
    image: apache/kafka:4.4.0
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # There is no replica, so every message is fsynced before it is acknowledged.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_RETENTION_MINUTES: 5256000
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    stop_grace_period: 1m
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/19092"]
      interval: 5s
      start_period: 2m

  # It saves nothing: the workers rebuild its contents from Kafka.
  redis:
    <<: *confined
    image: redis:8.8
    user: redis
    read_only: true
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in deploy/.env}
    command: [sh, -c, 'exec redis-server --save "" --maxmemory 3gb --requirepass "$$REDISCLI_AUTH"']
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s

  # No CPU limit: OpenVINO starts a thread for each core that it sees, and a quota would throttle them. Use cpuset.
  triton:
    <<: *confined
    image: bildtext-triton
    build: {context: .., dockerfile: deploy/docker/triton.Dockerfile}
    pull_policy: never
    init: true
    read_only: true
    tmpfs: [/tmp]
    shm_size: 1gb
    healthcheck:
      # Triton restarts no dead model, and Docker no unhealthy container. So one that has worked and now fails ends.
      test: [CMD-SHELL, "bildtext check triton && touch /tmp/worked || { test -e /tmp/worked && kill 1; exit 1; }"]
      interval: 30s
      timeout: 5m
      start_period: 5m

  worker:
    <<: *bildtext
    build: {context: .., dockerfile: deploy/docker/bildtext.Dockerfile}
    command: [worker]
    environment: *settings
    deploy: {replicas: 2}

  desk:
    <<: *bildtext
    command: [desk]
    ports: ["127.0.0.1:8400:8400"]
    volumes: ["desk:/data"]
    environment:
      <<: *settings
      BILDTEXT_DESK_HOST: 0.0.0.0
      BILDTEXT_DESK_EDITORS: /data/editors
      SQLITE_TMPDIR: /data # the feed outgrows /tmp, which is memory

  ingest:
    <<: *bildtext
    command: [ingest, --watch, /inbox]
    volumes: ["ingest:/data", "${INBOX:-./inbox}:/inbox:ro"]
    environment:
      <<: *settings
      BILDTEXT_HOME: /data

  wireq:
    <<: *bildtext
    profiles: [wireq]
    command: [ingest]
    networks: {default: {aliases: [ingest]}} # the name that Prometheus looks up
    environment:
      <<: *settings
      BILDTEXT_WIREQ: ${WIREQ:-}
      BILDTEXT_PICTURE_HOSTS: ${PICTURE_HOSTS:-}

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    read_only: true
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  grafana:
    <<: *confined
    image: grafana/grafana:12.2.0
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in deploy/.env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/bildtext.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"

volumes:
  kafka:
  desk:
  ingest:
  prometheus:
  grafana:
