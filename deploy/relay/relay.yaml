apiVersion: apps/v1
kind: Deployment
metadata:
  name: stream-gp-relay
spec:
  replicas: 1 # more need source topics that are keyed by robot: see docs/ros.md
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would set STREAM_GP_* variables
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: kernels, emptyDir: {}} # numba will not load without a folder that it can write to
      containers:
        - name: relay
          image: stream-gp
          args: [relay]
          envFrom:
            - configMapRef: {name: stream-gp-relay}
            - secretRef: {name: stream-gp, optional: true} # STREAM_GP_SASL_PASSWORD
          ports:
            - {name: metrics, containerPort: 9465}
          volumeMounts:
            - {name: kernels, mountPath: /var/cache/numba}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {cpu: "1", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            initialDelaySeconds: 15
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
---
# Headless, so that Prometheus finds every pod by DNS. The rules expect the job `stream-gp-relay`.
apiVersion: v1
kind: Service
metadata:
  name: stream-gp-relay
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  ports:
    - {name: metrics, port: 9465, targetPort: metrics}
