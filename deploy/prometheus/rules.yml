# The thresholds suit a wire of about a thousand photos a day. rules_test.yml has each alert's cases.
groups:
  - name: bildtext
    rules:
      # Every worker reports the whole feed's figures, hence max.
      - record: bildtext:consumer_lag:sum
        expr: sum(max by (topic) (bildtext_consumer_lag))
      - record: bildtext:input_messages:sum
        expr: sum(max by (topic) (bildtext_topic_messages_total{agent=~"article|photo"}))
      - record: bildtext:open_dead_letters:max
        expr: max by (code) (bildtext_open_dead_letters)
      - record: bildtext:captions:increase3h
        expr: sum(increase(bildtext_records_total{status=~"ready|review"}[3h]))
      - record: bildtext:matched_captions:increase3h
        expr: sum(increase(bildtext_records_total{status=~"ready|review", match!="none"}[3h]))
      - record: bildtext:targets:count
        expr: count by (job) (up{job=~"bildtext-(desk|ingest)"})
      # The minimum ignores the extra process of a rolling update.
      - record: bildtext:steady_targets:count
        expr: min_over_time(bildtext:targets:count[15m])

      - alert: BildtextFeedSilent
        expr: bildtext:input_messages:sum == bildtext:input_messages:sum offset 30m
        labels: {severity: critical}
        annotations:
          summary: Nothing has reached the input topics for 30 minutes.
          action: >-
            The fault is before Kafka, and withdrawals are not arriving either. Ask ingest's /ready and read its log,
            then look at the drop directory or the producer, then at the agency's status page.

      - alert: BildtextPhotosMissing
        expr: >-
          sum(increase(bildtext_items_total{kind="photo"}[1h])) == 0
          and sum(increase(bildtext_items_total{kind="article"}[1h])) > 0
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: Articles are arriving, but no photo has for hours.
          action: >-
            Pictures usually come by a delivery of their own: check that one, and `bildtext dead-letters list` for
            photos that were refused.

      - alert: BildtextLagGrowing
        expr: bildtext:consumer_lag:sum > 100 and bildtext:consumer_lag:sum > bildtext:consumer_lag:sum offset 5m
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} messages are waiting, and the number keeps growing."
          action: >-
            Run `bildtext status` for the topic that lags. If Triton's queue time is high, give Triton more cores or a
            GPU. Otherwise add workers, up to one for each partition. Nothing is lost meanwhile.

      - alert: BildtextDeadLetters
        # The second half sees a letter whose worker died before it was scraped.
        expr: >-
          sum by (code) (increase(bildtext_dead_letters_total[15m])) > 0
          or bildtext:open_dead_letters:max > bildtext:open_dead_letters:max offset 15m
        labels: {severity: warning}
        annotations:
          summary: Messages were refused as {{ $labels.code }} in the last 15 minutes.
          action: >-
            `bildtext dead-letters list` gives each one's address and cause. The codes internal and poison are faults of
            bildtext: report them with the log's traceback. After a fix, run `bildtext dead-letters retry`.

      - alert: BildtextInferenceDown
        expr: max(bildtext_inference_up) == 0 or max(up{job="triton"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No worker gets an answer from the models.
          action: >-
            Restart Triton, even if it calls itself ready: it does not revive a model whose process has died. If that
            fails, read its log for memory or a bad export. The workers wait, and skip nothing.

      - alert: BildtextMatchRateFalling
        expr: >-
          bildtext:matched_captions:increase3h / (bildtext:captions:increase3h >= 50)
          < 0.6 * sum_over_time(bildtext:matched_captions:increase3h[7d]) / sum_over_time(bildtext:captions:increase3h[7d])
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Only {{ $value | humanizePercentage }} of new captions have an article, far fewer than this past week.
          action: >-
            Check that articles still arrive and are not refused. If the dashboard shows one kind of match gone, the
            agency may have changed its links or references: run `bildtext inspect` on a fresh photo and its article.

      - alert: BildtextNoWorker
        expr: absent(up{job="bildtext-worker"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker is running, so nothing is captioned or withdrawn.
          action: >-
            The last line of a worker's log says why it stopped: a wrong setting, a server that stayed away, or a flood
            of dead letters. Mend that and start it. The input waits in Kafka.

      - alert: BildtextProcessDown
        expr: up{job=~"bildtext-(worker|desk|ingest)"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} at {{ $labels.instance }} does not answer."
          action: Read the end of its log and start it again. If it runs, check its metrics_host and metrics_port.

      - alert: BildtextProcessMissing
        # A target that leaves discovery has no `up` at all. Counts, since a replacement has another address.
        expr: >-
          max_over_time(bildtext:steady_targets:count[7d])
          > (bildtext:targets:count or 0 * max_over_time(bildtext:targets:count[7d]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A process of {{ $labels.job }} has disappeared from Prometheus's targets.
          action: >-
            Its container, pod or process is gone: start it again. Without ingest, withdrawals do not arrive. If it was
            removed on purpose, silence this alert; it ends after 7 days.

      - alert: BildtextNotReady
        expr: bildtext_ready{role!="replay"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.role }} at {{ $labels.instance }} runs but cannot work.
          action: >-
            Its /ready names the server that it waits for, or the work that is stuck. Bring that server back, or
            restart a stuck process. A rebuild of a large index needs only time.

      - alert: BildtextRestarting
        expr: changes(process_start_time_seconds{job=~"bildtext-(worker|desk|ingest)"}[30m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} at {{ $labels.instance }} keeps restarting."
          action: >-
            Look for a critical line in its log before each start. Without one it was killed, most likely for memory.

      - alert: BildtextCaptionsLate
        expr: histogram_quantile(0.5, sum by (le) (rate(bildtext_latency_seconds_bucket[10m]))) > 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Half of the captions come more than a minute after their items.
          action: >-
            With lag, add capacity where the dashboard's time per stage is high. Without lag, look for retries in
            the workers' log.

      - alert: BildtextCaptionsFailing
        expr: max(bildtext_held_records{reason="failed"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} records are held because bildtext failed on them."
          action: >-
            The workers' log has each one's photo and a traceback: report them. The desk must caption these photos
            itself until `bildtext dead-letters retry` succeeds.

      - alert: BildtextFilesRefused
        expr: sum by (code) (increase(bildtext_ingest_refusals_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Ingest refused files as {{ $labels.code }} in the last 15 minutes.
          action: >-
            Such files may never reach Kafka or its dead letters. Ingest's log names each with its cause: have it sent
            again, or allow a private image host with --picture-host.

      - alert: BildtextRedisNearlyFull
        expr: max(bildtext_redis_memory_bytes / (bildtext_redis_memory_limit_bytes > 0)) > 0.85
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Redis has used {{ $value | humanizePercentage }} of its memory. The workers stop when it is full.
          action: Raise its maxmemory, or lower retention_days. Never let it evict keys.

      - alert: BildtextIndexKeepsRebuilding
        expr: sum(increase(bildtext_rebuilds_total[1h])) > 2.5
        labels: {severity: warning}
        annotations:
          summary: Redis has lost the index three times or more in an hour.
          action: >-
            Nothing is published during a rebuild. Find out why Redis restarts or fails over, or who flushes it.
