# No alert has a worker's instance or pod among its labels, so none fires anew when an asset or a partition moves.
# Runbook links point at the manual that Prometheus serves with --web.user-assets, unless the external label
# interwoven_manual gives another place.
groups:
  - name: interwoven
    rules:
      - record: interwoven:asset_seen:1h
        expr: group by (asset) (last_over_time(interwoven_asset_status{cause!="starting"}[1h]))

      - alert: InterwovenIncident
        expr: |
          group by (asset, id, severity) (
              # It is open, whatever a worker that has lost the asset still shows.
              (interwoven_alert_active unless on (asset, id) interwoven_alert_ended)
            or
              # It is over, but was first seen so lately that its page may not have gone out.
              (
                  last_over_time({__name__=~"interwoven_alert_(active|ended)"}[2m])
                unless on (asset, id)
                  last_over_time({__name__=~"interwoven_alert_(active|ended)"}[1d] offset 2m)
              )
            or
              # It was firing, and no worker shows its asset just now.
              (
                  (ALERTS{alertname="InterwovenIncident", alertstate="firing"} unless on (asset) interwoven_asset_status)
                and on (asset)
                  interwoven:asset_seen:1h
              )
          )
        labels:
          severity: "{{ $labels.severity }}"
        annotations:
          summary: >-
            {{ $labels.asset }}:
            {{ with printf "last_over_time(interwoven_alert_info{id='%s'}[1m]) or on (id) last_over_time(interwoven_alert_ended{id='%s'}[5m]) or on (id) last_over_time(interwoven_alert_info{id='%s'}[1h])" $labels.id $labels.id $labels.id | query -}}
            {{ . | first | label "summary" }}{{ else }}a relation is broken{{ end }}
          runbook_url: '{{ or $externalLabels.interwoven_manual (print $externalURL "/user") }}/runbooks/incident.md'

      - alert: InterwovenFeedSilent
        expr: |
          min by (asset) (last_over_time(interwoven_asset_silence_seconds[5m]))
            > clamp_min(3 * max by (asset) (last_over_time(interwoven_asset_step_seconds[5m])), 600)
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.asset }} has sent nothing for {{ $value | humanizeDuration }}"
          runbook_url: '{{ or $externalLabels.interwoven_manual (print $externalURL "/user") }}/runbooks/silent-feed.md'

      - alert: InterwovenAssetVanished
        expr: interwoven:asset_seen:1h unless on (asset) interwoven_asset_status
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "No worker is watching {{ $labels.asset }}"
          runbook_url: '{{ or $externalLabels.interwoven_manual (print $externalURL "/user") }}/runbooks/vanished-asset.md'

      - alert: InterwovenAssetDegraded
        # Missing sensors raise an incident of their own.
        expr: group by (asset, cause) (last_over_time(interwoven_asset_status{status="degraded", cause!="missing_sensors"}[5m]))
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.asset }} is not fully watched: {{ $labels.cause }}"
          runbook_url: '{{ or $externalLabels.interwoven_manual (print $externalURL "/user") }}/runbooks/degraded-asset.md'

      - alert: InterwovenNoWorkers
        expr: absent(interwoven_assets)
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: No worker is running, so no asset is watched
          runbook_url: '{{ or $externalLabels.interwoven_manual (print $externalURL "/user") }}/runbooks/no-workers.md'

      - alert: InterwovenNoKafka
        expr: max(interwoven_kafka_connected) == 0
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: No worker reaches Kafka, so no asset is watched
          runbook_url: '{{ or $externalLabels.interwoven_manual (print $externalURL "/user") }}/runbooks/no-kafka.md'

      - alert: InterwovenLag
        expr: max(last_over_time(interwoven_consumer_lag_seconds[2m])) > 120
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Workers are {{ $value | humanizeDuration }} behind the readings"
          runbook_url: '{{ or $externalLabels.interwoven_manual (print $externalURL "/user") }}/runbooks/lag.md'

      - alert: InterwovenWorkerStalled
        # Long enough to outlast the restart that follows, and the time until it stalls again.
        expr: max by (partition) (max_over_time(interwoven_partition_stalled[15m])) == 1
        labels:
          severity: critical
        annotations:
          summary: "Partition {{ $labels.partition }} has readings waiting and does not advance"
          runbook_url: '{{ or $externalLabels.interwoven_manual (print $externalURL "/user") }}/runbooks/stalled-worker.md'

      - alert: InterwovenRejects
        expr: |
          sum by (reason) (
            rate(interwoven_rejected_total[10m]) or rate(interwoven_source_rejected_total[10m])
          ) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "Readings have been rejected as {{ $labels.reason }} for half an hour"
          runbook_url: '{{ or $externalLabels.interwoven_manual (print $externalURL "/user") }}/runbooks/rejects.md'

      - alert: InterwovenDataLost
        # A worker finds these as it starts, so its counters may never be seen at zero.
        expr: |
          count(
              (interwoven_state_losses_total + interwoven_skipped_messages_total > 0)
            unless
              (
                  interwoven_state_losses_total + interwoven_skipped_messages_total
                ==
                  interwoven_state_losses_total offset 30m + interwoven_skipped_messages_total offset 30m
              )
          )
        labels:
          severity: warning
        annotations:
          summary: Saved state was missing, or readings left retention before they were read
          runbook_url: '{{ or $externalLabels.interwoven_manual (print $externalURL "/user") }}/runbooks/lost-data.md'
