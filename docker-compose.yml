# The five services apart, with NATS and Postgres. See docs/deploy.md.
#
#   deploy/make-env.sh && docker compose up --build --wait
name: sessionlog

x-settings: &settings
  SESSIONLOG_NATS_URL: nats://sessionlog:${NATS_SERVICES_PASSWORD:?run deploy/make-env.sh}@nats:4222
  SESSIONLOG_KEYS_FILE: /keys/keys.json
  # Docker keeps all volumes on one disk, so this one shows how much room NATS and Postgres have left.
  SESSIONLOG_DISK_PATH: /keys
  SESSIONLOG_HOST: 0.0.0.0
  SESSIONLOG_METRICS_PORT: 9400

x-database: &database
  SESSIONLOG_DATABASE_URL: postgres://sessionlog:${DATABASE_PASSWORD:?run deploy/make-env.sh}@postgres:5432/sessionlog

x-image: &image
  build: .
  init: true
  read_only: true
  cap_drop: [ALL]
  env_file: [{ path: deploy/settings.env, required: false }]
  environment:
    <<: [*settings, *database]

x-service: &service
  <<: *image
  restart: unless-stopped
  stop_grace_period: 30s
  volumes: ['keys:/keys:ro']
  depends_on:
    cli: { condition: service_completed_successfully }
    nats: { condition: service_healthy }
    postgres: { condition: service_healthy }
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:9400/readyz').then((answer) => process.exit(answer.ok ? 0 : 1))"]
    interval: 10s
    timeout: 5s
    start_period: 60s

services:
  gateway:
    <<: *service
    command: [serve, gateway]
    environment:
      <<: *settings
      SESSIONLOG_PORT: 7400
    ports: ['${GATEWAY_ADDRESS:-127.0.0.1:7400}:7400']

  ingest:
    <<: *service
    command: [serve, ingest]

  replay:
    <<: *service
    command: [serve, replay]

  retention:
    <<: *service
    command: [serve, retention]

  session-lifecycle:
    <<: *service
    command: [serve, session-lifecycle]

  # Creates the keys at the first start, then ends. It also runs any other command: docker compose run --rm cli verify
  cli:
    <<: *image
    command: [keys, create]
    volumes: ['keys:/keys']

  nats:
    image: ${NATS_IMAGE:-nats:2.10.27-alpine}
    command: [nats-server, --config, /etc/sessionlog/nats.conf]
    restart: unless-stopped
    stop_grace_period: 30s
    # NATS parses a variable as configuration, hence the inner quotes.
    environment:
      NATS_LISTEN: '"0.0.0.0:4222"'
      NATS_MONITOR: '"127.0.0.1:8222"'
      NATS_STORE: '"/data"'
      NATS_SERVICES_PASSWORD: '"${NATS_SERVICES_PASSWORD:?run deploy/make-env.sh}"'
      NATS_APP_PASSWORD: '"${NATS_APP_PASSWORD:?run deploy/make-env.sh}"'
    volumes: ['./deploy/nats:/etc/sessionlog:ro', 'nats:/data']
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, 'http://127.0.0.1:8222/healthz?js-enabled-only=true']
      interval: 5s
      timeout: 5s
      start_period: 60s

  postgres:
    image: postgres:17
    # A failed statement's text and details can quote payloads.
    command: [postgres, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse, -c, max_connections=300]
    restart: unless-stopped
    stop_grace_period: 30s
    shm_size: 256mb
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run deploy/make-env.sh}
      DATABASE_PASSWORD: ${DATABASE_PASSWORD:?run deploy/make-env.sh}
    volumes:
      - ./deploy/postgres-init.sql:/docker-entrypoint-initdb.d/sessionlog.sql:ro
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 5s
      timeout: 5s
      start_period: 60s

volumes:
  keys:
  nats:
  postgres:
