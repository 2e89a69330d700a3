# Blobs in an S3 server of their own, SeaweedFS, and not in NATS. Choose it before the first upload. See docs/deploy.md.
#
#   docker compose -f docker-compose.yml -f docker-compose.s3.yml up --build --wait

x-uses-s3: &uses-s3
  environment:
    SESSIONLOG_S3_ENDPOINT: http://s3:8333
    SESSIONLOG_S3_BUCKET: sessionlog
    SESSIONLOG_S3_ACCESS_KEY_ID: sessionlog
    SESSIONLOG_S3_SECRET_ACCESS_KEY: ${S3_SECRET:?run deploy/make-env.sh}
  depends_on:
    s3: { condition: service_healthy }

services:
  ingest: *uses-s3
  replay: *uses-s3
  retention: *uses-s3
  session-lifecycle: *uses-s3
  cli: *uses-s3

  s3:
    image: chrislusf/seaweedfs:4.18
    # Only its S3 port asks for credentials, so the others stay on the container's loopback.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -volume.max=0
      - -master.volumeSizeLimitMB=1024
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    restart: unless-stopped
    stop_grace_period: 30s
    environment:
      AWS_ACCESS_KEY_ID: sessionlog
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?run deploy/make-env.sh}
    volumes: ['s3:/data']
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, 'http://127.0.0.1:8333/healthz']
      interval: 5s
      timeout: 5s
      start_period: 60s

volumes:
  s3:
