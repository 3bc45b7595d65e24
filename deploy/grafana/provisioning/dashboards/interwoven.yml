apiVersion: 1
providers:
  - name: interwoven
    folder: interwoven
    type: file
    options:
      path: /etc/grafana/dashboards
