# Needs the Prometheus operator.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: interwoven
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: interwoven
  podMetricsEndpoints:
    - port: metrics
      interval: 15s
      scrapeTimeout: 14s
