# Needs KEDA. Kafka's own lag would mislead it: workers commit only at checkpoints.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: interwoven-worker
spec:
  scaleTargetRef:
    name: interwoven-worker
  minReplicaCount: 2
  maxReplicaCount: 12 # The number of partitions.
  advanced:
    horizontalPodAutoscalerConfig:
      # Each step is a handover, which itself causes lag for a moment.
      behavior:
        scaleUp:
          stabilizationWindowSeconds: 180
          policies: [{type: Pods, value: 2, periodSeconds: 180}]
        scaleDown:
          stabilizationWindowSeconds: 1800
          policies: [{type: Pods, value: 1, periodSeconds: 900}]
  triggers:
    - type: prometheus
      metricType: Value
      metadata:
        serverAddress: http://prometheus-operated.monitoring:9090
        query: max(interwoven_consumer_lag_seconds{namespace="interwoven"})
        threshold: "30"
        ignoreNullValues: "false"
    # Lag is nil while the workers keep up, however narrowly. These keep as many as the load and the assets need.
    - type: cpu
      metricType: Utilization
      metadata: {value: "60"}
    - type: memory
      metricType: Utilization
      metadata: {value: "70"}
