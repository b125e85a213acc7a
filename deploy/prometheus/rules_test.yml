# promtool test rules rules_test.yml
# Each case lists every alert that fires at a moment, so it also shows that the others keep quiet.
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: the feed falls silent, which a change of worker does not hide
    interval: 1m
    input_series:
      - &worker {series: 'up{job="bildtext-worker", instance="w"}', values: 1x700}
      - {series: 'bildtext_topic_messages_total{agent="photo", topic="p", instance="old"}', values: 0+1x10 10x10 stale}
      - {series: 'bildtext_topic_messages_total{agent="photo", topic="p", instance="new"}', values: _x20 10x25 11}
      - {series: 'bildtext_topic_messages_total{agent="caption", topic="j", instance="new"}', values: 0+1x60}
    promql_expr_test:
      - {eval_time: 39m, expr: &firing 'count by (alertname, code) (ALERTS{alertstate="firing"})'}
      - {eval_time: 41m, expr: *firing, exp_samples: [{labels: '{alertname="BildtextFeedSilent"}', value: 1}]}
      - {eval_time: 47m, expr: *firing}

  - name: articles go on without photos
    interval: 1m
    input_series:
      - *worker
      - {series: 'bildtext_items_total{kind="photo"}', values: 0+1x10 10x200}
      - {series: 'bildtext_items_total{kind="article"}', values: 0+1x210}
    promql_expr_test:
      - {eval_time: 180m, expr: *firing}
      - {eval_time: 195m, expr: *firing, exp_samples: [{labels: '{alertname="BildtextPhotosMissing"}', value: 1}]}

  - name: lag grows, and two workers do not double it
    interval: 1m
    input_series:
      - *worker
      - {series: 'bildtext_consumer_lag{topic="p", instance="a"}', values: 0+5x40}
      - {series: 'bildtext_consumer_lag{topic="p", instance="b"}', values: 0+5x40}
    promql_expr_test:
      - {eval_time: 28m, expr: *firing}
      - {eval_time: 32m, expr: *firing, exp_samples: [{labels: '{alertname="BildtextLagGrowing"}', value: 1}]}

  - name: a burst that is being worked off is no alarm
    interval: 1m
    input_series:
      - *worker
      - {series: 'bildtext_consumer_lag{topic="p"}', values: 0x9 5000-100x40}
    promql_expr_test:
      - {eval_time: 40m, expr: 'count(max_over_time(ALERTS{alertstate="firing"}[1h]))'}

  - name: a single dead letter, also from a worker that dies of it; old ones keep quiet
    interval: 1m
    input_series:
      - *worker
      - {series: 'bildtext_dead_letters_total{code="bad_xml"}', values: 0x19 1x40}
      - {series: 'bildtext_open_dead_letters{code="bad_xml"}', values: 7x19 8x40}
      - {series: 'bildtext_dead_letters_total{code="poison"}', values: 0x60}
      - {series: 'bildtext_open_dead_letters{code="poison"}', values: 0x19 1x40}
    promql_expr_test:
      - {eval_time: 19m, expr: *firing}
      - eval_time: 21m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="BildtextDeadLetters", code="bad_xml"}', value: 1}
          - {labels: '{alertname="BildtextDeadLetters", code="poison"}', value: 1}
      - {eval_time: 40m, expr: *firing}

  - name: inference fails for one worker, then for all while Triton looks well, then Triton goes
    interval: 1m
    input_series:
      - *worker
      - {series: 'bildtext_inference_up{instance="a"}', values: 0x9 1x4 stale}
      - {series: 'bildtext_inference_up{instance="b"}', values: 1x4 0x4 1x4 stale}
      - {series: 'up{job="triton"}', values: 1x14 0x5}
    promql_expr_test:
      - {eval_time: 4m, expr: *firing}
      - {eval_time: 7m, expr: *firing, exp_samples: [{labels: '{alertname="BildtextInferenceDown"}', value: 1}]}
      - {eval_time: 12m, expr: *firing}
      - {eval_time: 17m, expr: *firing, exp_samples: [{labels: '{alertname="BildtextInferenceDown"}', value: 1}]}

  - name: the match rate falls from four in five to none
    interval: 1m
    input_series:
      - *worker
      - {series: 'bildtext_records_total{status="ready", match="link"}', values: 0+4x480 1920x200}
      - {series: 'bildtext_records_total{status="review", match="none"}', values: 0+1x480 485+5x200}
    promql_expr_test:
      - {eval_time: 540m, expr: *firing}
      - {eval_time: 660m, expr: *firing, exp_samples: [{labels: '{alertname="BildtextMatchRateFalling"}', value: 1}]}

  - name: a few unmatched photos in a quiet night are no alarm
    interval: 1m
    input_series:
      - *worker
      - {series: 'bildtext_records_total{status="ready", match="link"}', values: 0+4x300 1200x300}
      - {series: 'bildtext_records_total{status="ready", match="none"}', values: 0+1x300 300+0.1x300}
    promql_expr_test:
      - {eval_time: 600m, expr: 'count(max_over_time(ALERTS{alertstate="firing"}[10h]))'}

  - name: one worker is down, then the last disappears
    interval: 1m
    input_series:
      - {series: 'up{job="bildtext-worker", instance="a"}', values: 1 0x8 stale}
      - {series: 'up{job="bildtext-worker", instance="b"}', values: 1x9 stale}
      - {series: 'up{job="bildtext-replay", instance="r"}', values: 0x20}
    promql_expr_test:
      - {eval_time: 4m, expr: *firing}
      - {eval_time: 7m, expr: *firing, exp_samples: [{labels: '{alertname="BildtextProcessDown"}', value: 1}]}
      - {eval_time: 13m, expr: *firing, exp_samples: [{labels: '{alertname="BildtextNoWorker"}', value: 1}]}

  - name: a process is not ready for a moment, then for long
    interval: 1m
    input_series:
      - *worker
      - {series: 'bildtext_ready{role="ingest"}', values: 0 0 0 1 0x10}
    promql_expr_test:
      - {eval_time: 7m, expr: *firing}
      - {eval_time: 10m, expr: *firing, exp_samples: [{labels: '{alertname="BildtextNotReady"}', value: 1}]}

  - name: one restart is normal, three are not
    interval: 1m
    input_series:
      - *worker
      - {series: 'process_start_time_seconds{job="bildtext-worker"}', values: 1 1 2 2 2 3 4 4}
    promql_expr_test:
      - {eval_time: 4m, expr: *firing}
      - {eval_time: 7m, expr: *firing, exp_samples: [{labels: '{alertname="BildtextRestarting"}', value: 1}]}

  - name: captions start to take minutes
    interval: 1m
    input_series:
      - *worker
      - {series: 'bildtext_latency_seconds_bucket{le="60.0"}', values: 0+10x20 200x30}
      - {series: 'bildtext_latency_seconds_bucket{le="300.0"}', values: 0+10x50}
      - {series: 'bildtext_latency_seconds_bucket{le="+Inf"}', values: 0+10x50}
    promql_expr_test:
      - {eval_time: 35m, expr: *firing}
      - {eval_time: 45m, expr: *firing, exp_samples: [{labels: '{alertname="BildtextCaptionsLate"}', value: 1}]}

  - name: embargoes are normal, failures are not
    interval: 1m
    input_series:
      - *worker
      - {series: 'bildtext_held_records{reason="embargo"}', values: 30x30}
      - {series: 'bildtext_held_records{reason="failed"}', values: 0x14 2x15}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing}
      - {eval_time: 26m, expr: *firing, exp_samples: [{labels: '{alertname="BildtextCaptionsFailing"}', value: 1}]}

  - name: ingest refuses a file
    interval: 1m
    input_series:
      - *worker
      - {series: 'bildtext_ingest_refusals_total{code="bad_zip"}', values: 0x4 1x30}
    promql_expr_test:
      - eval_time: 6m
        expr: *firing
        exp_samples: [{labels: '{alertname="BildtextFilesRefused", code="bad_zip"}', value: 1}]
      - {eval_time: 25m, expr: *firing}

  - name: Redis has no limit, then one that it is close to
    interval: 1m
    input_series:
      - *worker
      - {series: bildtext_redis_memory_bytes, values: 900x20}
      - {series: bildtext_redis_memory_limit_bytes, values: 0x9 1000x10}
    promql_expr_test:
      - {eval_time: 9m, expr: *firing}
      - {eval_time: 16m, expr: *firing, exp_samples: [{labels: '{alertname="BildtextRedisNearlyFull"}', value: 1}]}

  - name: the index is rebuilt once, then again and again
    interval: 1m
    input_series:
      - *worker
      - {series: 'bildtext_rebuilds_total{instance="a"}', values: 0x4 1x14 2x10}
      - {series: 'bildtext_rebuilds_total{instance="b"}', values: 0x24 1x5}
    promql_expr_test:
      - {eval_time: 15m, expr: *firing}
      - {eval_time: 27m, expr: *firing, exp_samples: [{labels: '{alertname="BildtextIndexKeepsRebuilding"}', value: 1}]}

  - name: the desk and one of two ingest processes leave discovery, and the desk returns at another address
    interval: 1m
    input_series:
      - *worker
      - {series: 'up{job="bildtext-desk", instance="old"}', values: 1x20 stale}
      - {series: 'up{job="bildtext-desk", instance="new"}', values: _x200 1x20}
      - {series: 'up{job="bildtext-ingest", instance="watcher"}', values: 1x220}
      - {series: 'up{job="bildtext-ingest", instance="wireq"}', values: 1x20 stale}
    promql_expr_test:
      - {eval_time: 24m, expr: *firing}
      - {eval_time: 28m, expr: *firing, exp_samples: [{labels: '{alertname="BildtextProcessMissing"}', value: 2}]}
      - {eval_time: 199m, expr: *firing, exp_samples: [{labels: '{alertname="BildtextProcessMissing"}', value: 2}]}
      - {eval_time: 202m, expr: *firing, exp_samples: [{labels: '{alertname="BildtextProcessMissing"}', value: 1}]}

  - name: a rolling update, a short gap and a deployment without ingest raise no alert
    interval: 1m
    input_series:
      - *worker
      - {series: 'up{job="bildtext-desk", instance="first"}', values: 1x20 stale}
      - {series: 'up{job="bildtext-desk", instance="second"}', values: _x17 1x20 stale}
      - {series: 'up{job="bildtext-desk", instance="third"}', values: _x41 1x30}
    promql_expr_test:
      - {eval_time: 60m, expr: 'count(max_over_time(ALERTS{alertstate="firing"}[1h]))'}
