# One site's relays. Set your image, brokers and topics, then: kubectl apply -k deploy/relay
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - relay.yaml

labels:
  - pairs: {app.kubernetes.io/name: stream-gp-relay}
    includeSelectors: true

images:
  - name: stream-gp
    newTag: 0.2.0

configMapGenerator:
  - name: stream-gp-relay
    literals:
      - STREAM_GP_BOOTSTRAP_SERVERS=kafka:9092
      - STREAM_GP_TOPIC=scans
      - STREAM_GP_PARTITIONS=6 # as for the workers, since whichever starts first creates the topic
      - STREAM_GP_FROM=ros.scan ros.odom labels
      - STREAM_GP_KEY=depot
