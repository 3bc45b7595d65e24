route:
  receiver: platform
  group_by: [alertname]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 12h
  routes:
    # One page for each incident. A repeat must come sooner than Alertmanager forgets, which is after five days.
    - matchers: [alertname="InterwovenIncident"]
      receiver: reliability
      group_by: [asset, id]
      repeat_interval: 4d

inhibit_rules:
  # One page for a cause, and none for what follows from it. Incidents are never held back.
  - source_matchers: [alertname=~"InterwovenNo(Workers|Kafka)"]
    target_matchers: [alertname=~"Interwoven(AssetVanished|FeedSilent|AssetDegraded|Lag)"]
  - source_matchers: [alertname="InterwovenWorkerStalled"]
    target_matchers: [alertname="InterwovenLag"]
  - source_matchers: [alertname="InterwovenFeedSilent"]
    target_matchers: [alertname="InterwovenAssetDegraded"]
    equal: [asset]

# Replace these with your own pager, chat or mail.
receivers:
  - name: reliability
    webhook_configs:
      - url: http://127.0.0.1:5001/reliability
  - name: platform
    webhook_configs:
      - url: http://127.0.0.1:5001/platform
