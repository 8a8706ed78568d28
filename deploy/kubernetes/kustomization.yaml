# Set your image and brokers here or in an overlay, then: kubectl apply -k deploy/kubernetes
# The status page stays shut until the workers have a token:
#   kubectl create secret generic stream-gp --from-literal=STREAM_GP_OPERATOR_TOKEN=$(openssl rand -hex 16)
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - deployment.yaml
  - service.yaml

labels:
  - pairs: {app.kubernetes.io/name: stream-gp}
    includeSelectors: true

images:
  - name: stream-gp
    newTag: 0.2.0

configMapGenerator:
  - name: stream-gp
    literals:
      - STREAM_GP_BOOTSTRAP_SERVERS=kafka:9092
      - STREAM_GP_TOPIC=scans
      - STREAM_GP_PARTITIONS=6
