# promtool test rules deploy/prometheus/rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 1m
tests:
  - name: an incident fires without a break through ten minutes in which no worker has its asset, and then never again
    interval: 1m
    external_url: http://prometheus
    input_series:
      - {series: 'interwoven_asset_status{asset="p1", status="monitoring", cause="ok", instance="a"}', values: 1x9 stale}
      - {series: 'interwoven_alert_active{asset="p1", id="7f", severity="critical", instance="a"}', values: _x4 1x5 stale _x29 1 stale}
      - {series: 'interwoven_alert_info{asset="p1", id="7f", summary="flow reads 9", instance="a"}', values: _x4 1x5 stale}
      - {series: 'interwoven_asset_status{asset="p1", status="monitoring", cause="ok", instance="b"}', values: _x20 1x40}
      - {series: 'interwoven_alert_active{asset="p1", id="7f", severity="critical", instance="b"}', values: _x20 1x4 stale}
      - {series: 'interwoven_alert_ended{asset="p1", id="7f", severity="critical", summary="flow reads 9", instance="b"}', values: _x25 1x35}
    alert_rule_test:
      - eval_time: 15m
        alertname: InterwovenIncident
        exp_alerts:
          - exp_labels: {asset: p1, id: 7f, severity: critical}
            exp_annotations:
              summary: "p1: flow reads 9"
              runbook_url: http://prometheus/user/runbooks/incident.md
    promql_expr_test:
      # From minute 4 to minute 24, and not at 40, when the old worker wakes.
      - expr: sum(count_over_time(ALERTS{alertname="InterwovenIncident"}[1h]))
        eval_time: 59m
        exp_samples: [{value: 21}]
      - expr: count(count_over_time(ALERTS{alertname="InterwovenIncident"}[34m]))
        eval_time: 59m
        exp_samples: []

  - name: an incident between two scrapes fires once, though a replay shows it again
    interval: 1m
    external_labels: {interwoven_manual: "https://wiki.example.com"}
    input_series:
      - {series: 'interwoven_asset_status{asset="p1", status="monitoring", cause="ok"}', values: 1x40}
      - {series: 'interwoven_alert_ended{asset="p1", id="7f", severity="warning", summary="flow reads 9", instance="a"}', values: _x5 1x4 stale}
      - {series: 'interwoven_alert_ended{asset="p1", id="7f", severity="warning", summary="flow reads 9", instance="b"}', values: _x20 1x20}
    alert_rule_test:
      - eval_time: 6m
        alertname: InterwovenIncident
        exp_alerts:
          - exp_labels: {asset: p1, id: 7f, severity: warning}
            exp_annotations:
              summary: "p1: flow reads 9"
              runbook_url: https://wiki.example.com/runbooks/incident.md
    promql_expr_test:
      - expr: count(count_over_time(ALERTS{alertname="InterwovenIncident"}[32m]))
        eval_time: 40m
        exp_samples: []

  - name: silence is judged by the asset's own step, and outlasts a handover
    interval: 1m
    input_series:
      - {series: 'interwoven_asset_silence_seconds{asset="fast", instance="a"}', values: 0+60x19 stale}
      - {series: 'interwoven_asset_silence_seconds{asset="fast", instance="b"}', values: _x22 1320+60x10 0x5}
      - {series: 'interwoven_asset_step_seconds{asset="fast"}', values: 1x40}
      - {series: 'interwoven_asset_silence_seconds{asset="hourly"}', values: 0+60x40}
      - {series: 'interwoven_asset_step_seconds{asset="hourly"}', values: 3600x40}
    alert_rule_test:
      - {eval_time: 10m, alertname: InterwovenFeedSilent}
      - eval_time: 21m
        alertname: InterwovenFeedSilent
        exp_alerts:
          - exp_labels: {asset: fast, severity: warning}
            exp_annotations: {summary: fast has sent nothing for 19m 0s, runbook_url: /user/runbooks/silent-feed.md}
      - {eval_time: 34m, alertname: InterwovenFeedSilent}

  - name: an asset that vanishes fires, and one that moves or never started does not
    interval: 1m
    input_series:
      - {series: 'interwoven_asset_status{asset="gone", cause="ok"}', values: 1x4 stale}
      - {series: 'interwoven_asset_status{asset="moved", cause="ok", instance="a"}', values: 1x4 stale}
      - {series: 'interwoven_asset_status{asset="moved", cause="ok", instance="b"}', values: _x8 1x20}
      - {series: 'interwoven_asset_status{asset="typo", cause="starting"}', values: 1x4 stale}
      - {series: 'interwoven_asset_status{asset="blind", status="degraded", cause="failed"}', values: 1x30}
      - {series: interwoven_assets, values: 3x20 stale}
    alert_rule_test:
      - eval_time: 16m
        alertname: InterwovenAssetVanished
        exp_alerts:
          - exp_labels: {asset: gone, severity: warning}
            exp_annotations: {summary: No worker is watching gone, runbook_url: /user/runbooks/vanished-asset.md}
      - eval_time: 16m
        alertname: InterwovenAssetDegraded
        exp_alerts:
          - exp_labels: {asset: blind, cause: failed, severity: warning}
            exp_annotations: {summary: "blind is not fully watched: failed", runbook_url: /user/runbooks/degraded-asset.md}
      - {eval_time: 23m, alertname: InterwovenNoWorkers}
      - eval_time: 25m
        alertname: InterwovenNoWorkers
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No worker is running, so no asset is watched", runbook_url: /user/runbooks/no-workers.md}

  - name: Kafka is lost only when no worker reaches it
    interval: 1m
    input_series:
      - {series: 'interwoven_kafka_connected{instance="a"}', values: 0x20}
      - {series: 'interwoven_kafka_connected{instance="b"}', values: 1x9 0x10}
    alert_rule_test:
      - {eval_time: 12m, alertname: InterwovenNoKafka}
      - eval_time: 14m
        alertname: InterwovenNoKafka
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No worker reaches Kafka, so no asset is watched", runbook_url: /user/runbooks/no-kafka.md}

  - name: lag, stalls, rejects and losses fire once for the fleet, and brief ones do not
    interval: 1m
    input_series:
      - {series: 'interwoven_consumer_lag_seconds{partition="0", instance="a"}', values: 300x4 1x9 300x30}
      - {series: 'interwoven_consumer_lag_seconds{partition="1", instance="b"}', values: 1x14 240x30}
      - {series: 'interwoven_partition_stalled{partition="0", instance="a"}', values: 0x19 1 stale}
      - {series: 'interwoven_partition_stalled{partition="0", instance="b"}', values: _x22 0x30}
      - {series: 'interwoven_rejected_total{reason="late", instance="a"}', values: 0+5x45}
      - {series: 'interwoven_source_rejected_total{reason="late", instance="r"}', values: 0+5x45}
      - {series: 'interwoven_rejected_total{reason="malformed", instance="a"}', values: 0x4 900x40}
      - {series: 'interwoven_state_losses_total{instance="a"}', values: _x5 1x45}
      - {series: 'interwoven_skipped_messages_total{instance="a"}', values: _x5 0x45}
    alert_rule_test:
      - {eval_time: 20m, alertname: InterwovenLag}
      - eval_time: 26m
        alertname: InterwovenLag
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Workers are 5m 0s behind the readings, runbook_url: /user/runbooks/lag.md}
      - {eval_time: 19m, alertname: InterwovenWorkerStalled}
      - eval_time: 26m
        alertname: InterwovenWorkerStalled
        exp_alerts:
          - exp_labels: {partition: "0", severity: critical}
            exp_annotations: {summary: Partition 0 has readings waiting and does not advance, runbook_url: /user/runbooks/stalled-worker.md}
      - eval_time: 40m
        alertname: InterwovenRejects
        exp_alerts:
          - exp_labels: {reason: late, severity: warning}
            exp_annotations: {summary: Readings have been rejected as late for half an hour, runbook_url: /user/runbooks/rejects.md}
      - eval_time: 6m
        alertname: InterwovenDataLost
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Saved state was missing, or readings left retention before they were read
              runbook_url: /user/runbooks/lost-data.md
      - {eval_time: 40m, alertname: InterwovenDataLost}
