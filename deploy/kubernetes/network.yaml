# Redis and Triton are for bildtext's own pods. Triton's metrics stay open to Prometheus.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: bildtext-servers}
spec:
  podSelector:
    matchExpressions: [{key: app.kubernetes.io/name, operator: In, values: [bildtext-redis, triton]}]
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: {matchLabels: {app.kubernetes.io/part-of: bildtext}}}]
    - ports: [{port: 8002}]
