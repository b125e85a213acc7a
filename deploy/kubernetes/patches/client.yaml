# For every pod that runs the bildtext command: its settings and its probes.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      containers:
        - name: main
          envFrom: [{configMapRef: {name: bildtext}}]
          env:
            - {name: BILDTEXT_KAFKA_USERNAME, valueFrom: {secretKeyRef: {name: bildtext-kafka, key: username}}}
            - {name: BILDTEXT_KAFKA_PASSWORD, valueFrom: {secretKeyRef: {name: bildtext-kafka, key: password}}}
            - {name: BILDTEXT_REDIS_PASSWORD, valueFrom: {secretKeyRef: {name: bildtext-redis, key: password}}}
          ports: [{name: metrics, containerPort: 9400}]
          volumeMounts: [{name: kafka-ca, mountPath: /etc/bildtext/kafka, readOnly: true}]
          # The port opens once each server has answered and the language models are loaded.
          startupProbe: {httpGet: {path: /alive, port: metrics}, periodSeconds: 5, failureThreshold: 60}
          # /alive stays true through an outage, which a restart would not mend.
          livenessProbe: {httpGet: {path: /alive, port: metrics}, periodSeconds: 20, timeoutSeconds: 10}
          readinessProbe: {httpGet: {path: /ready, port: metrics}, periodSeconds: 10, timeoutSeconds: 5}
      volumes:
        - {name: kafka-ca, secret: {secretName: bildtext-kafka, items: [{key: ca.crt, path: ca.crt}]}}
