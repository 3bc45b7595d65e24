# For compose.yaml, whose DNS has an address for each replica of a service.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [rules.yml]
alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]
scrape_configs:
  - job_name: interwoven
    dns_sd_configs:
      - names: [worker]
        type: A
        port: 9464
        refresh_interval: 10s
  - job_name: interwoven-fleet
    static_configs:
      - targets: ["fleet:9468"]
