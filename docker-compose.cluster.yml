# Three NATS nodes, three replicas and four shards. Choose it before the first start. See docs/deploy.md.
#
#   docker compose -f docker-compose.yml -f docker-compose.cluster.yml up --build --wait

x-clustered: &clustered
  environment:
    SESSIONLOG_NATS_URL: "nats://sessionlog:${NATS_SERVICES_PASSWORD}@nats:4222,\
      nats://sessionlog:${NATS_SERVICES_PASSWORD}@nats-2:4222,\
      nats://sessionlog:${NATS_SERVICES_PASSWORD}@nats-3:4222"
    SESSIONLOG_REPLICAS: 3
    SESSIONLOG_SHARDS: 4

# The replicas of 2.10, which a single node runs, can come to differ after a crash.
x-nats-image: &nats-image ${NATS_IMAGE:-nats:2.15.1-alpine}

x-routes: &routes
  NATS_CLUSTER_LISTEN: '"0.0.0.0:6222"'
  NATS_ROUTE_PASSWORD: '"${NATS_ROUTE_PASSWORD:?run deploy/make-env.sh}"'
  NATS_ROUTES: >-
    ["nats://route:${NATS_ROUTE_PASSWORD}@nats:6222",
    "nats://route:${NATS_ROUTE_PASSWORD}@nats-2:6222",
    "nats://route:${NATS_ROUTE_PASSWORD}@nats-3:6222"]

services:
  gateway: *clustered
  ingest: *clustered
  replay: *clustered
  retention: *clustered
  session-lifecycle: *clustered
  cli: *clustered

  # SIGUSR2 is lame-duck mode: the node hands over its streams, and the services move to another.
  nats:
    image: *nats-image
    command: [nats-server, --config, /etc/sessionlog/cluster.conf, --name, nats-1]
    environment: *routes
    stop_signal: SIGUSR2

  nats-2:
    extends: { file: docker-compose.yml, service: nats }
    image: *nats-image
    command: [nats-server, --config, /etc/sessionlog/cluster.conf, --name, nats-2]
    environment: *routes
    stop_signal: SIGUSR2
    volumes: ['nats-2:/data']

  nats-3:
    extends: { file: docker-compose.yml, service: nats }
    image: *nats-image
    command: [nats-server, --config, /etc/sessionlog/cluster.conf, --name, nats-3]
    environment: *routes
    stop_signal: SIGUSR2
    volumes: ['nats-3:/data']

volumes:
  nats-2:
  nats-3:
