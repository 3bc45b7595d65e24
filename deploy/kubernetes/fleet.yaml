apiVersion: apps/v1
kind: Deployment
metadata:
  name: interwoven-fleet
spec:
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: interwoven
      app.kubernetes.io/component: fleet
  replicas: 1
  strategy: {type: Recreate}
  template:
    metadata:
      labels: *labels
    spec:
      terminationGracePeriodSeconds: 120 # To save its state.
      automountServiceAccountToken: false
      enableServiceLinks: false # A service named interwoven would bring INTERWOVEN_* variables that are no settings.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # numba reads its cache only if it may write there.
        - name: kernels
          image: interwoven
          command: [cp, -r, /var/cache/interwoven, /tmp/kernels]
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 100m, memory: 32Mi}
            limits: {memory: 64Mi}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
      containers:
        - name: fleet
          image: interwoven
          args: [fleet, run, --config=/etc/interwoven/interwoven.toml]
          env:
            - {name: NUMBA_CACHE_DIR, value: /tmp/kernels}
            - name: INTERWOVEN_PASSWORD
              valueFrom:
                secretKeyRef: {name: interwoven, key: password, optional: true}
          ports: [{name: metrics, containerPort: 9468}]
          securityContext: *confined
          # For the default limits on assets and sensors. See docs/sizing.md.
          resources:
            requests: {cpu: 250m, memory: 3Gi}
            limits: {memory: 3Gi}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 4
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 10
          volumeMounts:
            - {name: settings, mountPath: /etc/interwoven, readOnly: true}
            - {name: secrets, mountPath: /etc/secrets, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: settings, configMap: {name: interwoven}}
        - {name: secrets, secret: {secretName: interwoven, optional: true}}
        - {name: tmp, emptyDir: {sizeLimit: 256Mi}}
