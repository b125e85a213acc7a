# bildtext beside a Kafka that exists. docs/deploying.md has the steps, and the secrets to create first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: bildtext

images:
  - {name: bildtext, newName: registry.example.com/bildtext, newTag: 0.3.0}
  - {name: bildtext-triton, newName: registry.example.com/bildtext-triton, newTag: 0.3.0}

configMapGenerator:
  - name: bildtext
    literals:
      - BILDTEXT_KAFKA=kafka.example.com:9093
      - BILDTEXT_KAFKA_CA_FILE=/etc/bildtext/kafka/ca.crt
      - BILDTEXT_GROUP=bildtext
      - BILDTEXT_PARTITIONS=6
      - BILDTEXT_REPLICATION_FACTOR=3
      - BILDTEXT_REDIS=redis://bildtext-redis:6379
      - BILDTEXT_TRITON=bildtext-triton:8001
      - BILDTEXT_METRICS_PORT=9400
      - BILDTEXT_STARTUP_SECONDS=60

resources:
  - worker.yaml
  - desk.yaml
  - triton.yaml
  - redis.yaml
  - network.yaml
  - scaling.yaml # needs KEDA
  # - wireq.yaml
  # - pod-monitor.yaml # needs the Prometheus Operator

patches:
  - {path: patches/confined.yaml, target: {kind: Deployment}}
  - {path: patches/client.yaml, target: {kind: Deployment, name: bildtext-(worker|desk|ingest)}}
  # - {path: patches/gpu.yaml}
