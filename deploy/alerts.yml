# Prometheus alert rules for one deployment, whose processes are all scraped under the job "sessionlog".
# docs/monitoring.md says how to load them. The pages that they name are in docs/.
groups:
  - name: sessionlog-requests
    rules:
      - alert: SessionlogProcessDown
        expr: up{job="sessionlog"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} does not answer on its metrics port.'
          action: Read the end of its log, and start it again. If it runs, check SESSIONLOG_HOST and SESSIONLOG_METRICS_PORT.

      - alert: SessionlogUnavailable
        expr: >-
          sum(rate(sessionlog_request_duration_seconds_count{code="UNAVAILABLE"}[5m]))
          / sum(rate(sessionlog_request_duration_seconds_count[5m])) > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $value | humanizePercentage }} of the requests get a 503.'
          action: >-
            Ask the gateway's /readyz, which names the service and the cause. If it says ok, look for "A request failed"
            in the services' logs.

      - alert: SessionlogInternalErrors
        # An operation's first such error makes a new series, in which increase() sees no change.
        expr: >-
          sum by (operation) (
            increase(sessionlog_request_duration_seconds_count{code="INTERNAL"}[10m]) > 0
            or (
              sessionlog_request_duration_seconds_count{code="INTERNAL"}
              unless sessionlog_request_duration_seconds_count{code="INTERNAL"} offset 10m
            )
          )
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.operation }} has run into a bug.'
          action: Find "A request failed" at the level error in the log, and report it with its stack.

      - alert: SessionlogSlowAppends
        expr: >-
          histogram_quantile(0.99,
            sum by (le) (rate(sessionlog_request_duration_seconds_bucket{operation="events.append"}[5m]))
          ) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: More than one append in a hundred takes over a second.
          action: >-
            Look at a slow trace to see what it waits for. Check the CPU of ingest and the disk of NATS, and add a copy of
            ingest if it is busy.

      - alert: SessionlogWriteConflicts
        expr: >-
          sum(rate(sessionlog_write_conflicts_total[10m])) > 1
          and sum(rate(sessionlog_write_conflicts_total[10m]))
          > sum(rate(sessionlog_request_duration_seconds_count{operation="events.append"}[10m]))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Writes lose more races than there are appends.
          action: Many callers write to one session at once. Have them append in batches, or to sessions of their own.

      - alert: SessionlogProviderKeysUnreachable
        expr: sum(increase(sessionlog_key_fetch_failures_total[5m])) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: The identity provider's keys cannot be fetched.
          action: >-
            Its users are locked out once SESSIONLOG_JWKS_KEEP_SECONDS have passed. The log has the cause. Restart nothing
            meanwhile, since a new process has no keys. See identity.md#when-the-provider-is-down.

      - alert: SessionlogFewFilesLeft
        expr: process_open_fds{job="sessionlog"} / process_max_fds{job="sessionlog"} > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} uses {{ $value | humanizePercentage }} of the files that it may open.'
          action: Each live stream takes one, as sessionlog_open_streams shows. Raise the limit, or add a gateway.

  - name: sessionlog-storage
    rules:
      - alert: SessionlogWritesRefused
        expr: sum by (cause) (increase(sessionlog_writes_refused_total[5m])) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: 'Writes are refused, with the cause {{ $labels.cause }}.'
          action: >-
            For full, see recovery.md#a-full-log. For diverged and beyond_mending, run "sessionlog verify". For unconfirmed,
            bring Postgres back, and for unavailable NATS. For contended, find the callers that write to one session at once.

      - alert: SessionlogLogFull
        expr: min by (limit, shard) (sessionlog_room_bytes) < 65536
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: 'There is no room under the limit "{{ $labels.limit }}" {{ $labels.shard }}.'
          action: Raise the limit that /readyz names, or erase or prune sessions. See recovery.md#a-full-log.

      - alert: SessionlogLogFillingUp
        expr: min by (limit, shard) (predict_linear(sessionlog_room_bytes[6h], 24 * 3600)) < 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: 'At this rate, the limit "{{ $labels.limit }}" {{ $labels.shard }} is reached within a day.'
          action: >-
            "sessionlog tenants" shows who stores most. Raise the limit, or set a quota or a shorter retention.
            See recovery.md#a-full-log.

      - alert: SessionlogProjectionBehind
        expr: max by (shard) (sessionlog_projection_lag) > 1000
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'Postgres and shard {{ $labels.shard }} of the log are {{ $value }} commits apart.'
          action: >-
            Lists are stale and erasures wait meanwhile. Unless a rebuild is running, ask replay's /readyz whether a projector
            has stopped, and look for locks and a slow disk in Postgres.

      - alert: SessionlogProjectionUnknown
        expr: absent(sessionlog_projection_lag)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No copy of replay can measure how far Postgres has come.
          action: Check that replay runs and is scraped, and that it reaches both NATS and Postgres. Its /readyz says which it lacks.

      - alert: SessionlogSessionsBeyondMending
        expr: max(sessionlog_diverged_sessions{state="beyond_mending"}) > 0
        labels: { severity: critical }
        annotations:
          summary: 'Sessions that neither store has whole: {{ $value }}.'
          action: >-
            "sessionlog verify" names them. Take them from a backup, or erase them with force.
            See recovery.md#when-both-copies-are-damaged.

      - alert: SessionlogMendingStuck
        expr: max(sessionlog_diverged_sessions{state="mending"}) > 0 or max(sessionlog_suspect_sessions) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Sessions have been waiting to be compared or mended for half an hour.
          action: Run "sessionlog repair", which says what is left. A mend needs room in the log. See recovery.md#commands.

      - alert: SessionlogStoreLostData
        expr: sum by (kind) (increase(sessionlog_mended_sessions_total[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: 'Sessions that were {{ $labels.kind }} have been mended.'
          action: >-
            Unless a crash or a restore explains it, check the disks of NATS and Postgres. Then run "sessionlog verify".
            See recovery.md#what-is-mended-and-how.

      - alert: SessionlogErasureOverdue
        expr: max(sessionlog_oldest_pending_erasure_seconds) > 3600
        labels: { severity: warning }
        annotations:
          summary: 'Erased bytes have been waiting for {{ $value | humanizeDuration }} to be destroyed.'
          action: >-
            They wait for the projectors, and for a backup or a rebuild. If none of those is at work, read the log of retention.
            See retention.md#erasure.

      - alert: SessionlogSweepFailing
        expr: sum by (sweep) (increase(sessionlog_sweep_duration_seconds_count{outcome="failed"}[10m])) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: 'The sweep "{{ $labels.sweep }}" keeps leaving work undone.'
          action: The log has the cause, in the lines that name this sweep. Once that is removed, the next sweep catches up.
