# It saves nothing: the workers rebuild its contents from Kafka.
apiVersion: apps/v1
kind: Deployment
metadata: {name: bildtext-redis}
spec:
  # Two at once would be two indexes, with workers that miss each other's items.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: bildtext-redis}
  template:
    metadata:
      labels: {app.kubernetes.io/name: bildtext-redis}
    spec:
      containers:
        - name: main
          image: redis:8.8
          command: [sh, -c, 'exec redis-server --save "" --maxmemory 3gb --requirepass "$REDISCLI_AUTH"']
          env: [{name: REDISCLI_AUTH, valueFrom: {secretKeyRef: {name: bildtext-redis, key: password}}}]
          ports: [{name: redis, containerPort: 6379}]
          readinessProbe: {exec: {command: [sh, -c, "redis-cli ping | grep -q PONG"]}, timeoutSeconds: 5}
          livenessProbe: {tcpSocket: {port: redis}}
          resources:
            requests: {cpu: 100m, memory: 2Gi}
            limits: {memory: 4Gi}
---
apiVersion: v1
kind: Service
metadata: {name: bildtext-redis}
spec:
  selector: {app.kubernetes.io/name: bildtext-redis}
  ports: [{name: redis, port: 6379, targetPort: redis}]
