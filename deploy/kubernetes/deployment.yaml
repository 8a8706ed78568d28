apiVersion: apps/v1
kind: Deployment
metadata:
  name: stream-gp
spec:
  replicas: 2 # workers beyond the number of partitions stand by
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would set STREAM_GP_* variables
      terminationGracePeriodSeconds: 60 # for the last snapshot
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: kernels, emptyDir: {}}
      initContainers:
        # numba reads its cache only from a folder that it can write to.
        - name: kernels
          image: stream-gp
          command: [cp, -r, /var/cache/numba/., /kernels]
          volumeMounts:
            - {name: kernels, mountPath: /kernels}
          resources:
            limits: {cpu: 200m, memory: 64Mi}
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: worker
          image: stream-gp
          args: [serve]
          envFrom:
            - configMapRef: {name: stream-gp}
            # STREAM_GP_OPERATOR_TOKEN and STREAM_GP_SASL_PASSWORD
            - secretRef: {name: stream-gp, optional: true}
          ports:
            - {name: metrics, containerPort: 9464}
          volumeMounts:
            - {name: kernels, mountPath: /var/cache/numba}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: "2", memory: 2Gi} # twice STREAM_GP_MAX_MEMORY_MB
          securityContext: *confined
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
