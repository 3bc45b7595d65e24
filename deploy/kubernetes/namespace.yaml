apiVersion: v1
kind: Namespace
metadata:
  name: interwoven
  labels:
    pod-security.kubernetes.io/enforce: restricted
