# Set the image and the brokers, and then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: interwoven
resources: [namespace.yaml, worker.yaml, fleet.yaml, monitoring.yaml, autoscaling.yaml]
images:
  - name: interwoven
    newName: registry.example.com/interwoven
    newTag: 0.1.0
# A change here gives the map a new name, and so restarts the workers.
configMapGenerator:
  - name: interwoven
    files: [interwoven.toml]
