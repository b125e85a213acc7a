apiVersion: apps/v1
kind: Deployment
metadata: {name: bildtext-triton}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: triton}
  template:
    metadata:
      labels: {app.kubernetes.io/name: triton}
    spec:
      containers:
        - name: main
          image: bildtext-triton
          ports:
            - {name: grpc, containerPort: 8001}
            - {name: metrics, containerPort: 8002}
          # The Python backend passes tensors through shared memory.
          volumeMounts: [{name: shm, mountPath: /dev/shm}]
          # The port opens once the models are loaded.
          startupProbe: {tcpSocket: {port: grpc}, periodSeconds: 5, failureThreshold: 120}
          readinessProbe: {tcpSocket: {port: grpc}}
          # Triton calls itself healthy while a model's process is dead, so the probe runs each model.
          livenessProbe:
            exec: {command: [bildtext, check, triton]}
            periodSeconds: 30
            timeoutSeconds: 90
            failureThreshold: 2
          # No CPU limit: OpenVINO starts a thread for each core that it sees, and a quota would throttle them.
          resources:
            requests: {cpu: 2, memory: 3Gi}
            limits: {memory: 8Gi}
      volumes: [{name: shm, emptyDir: {medium: Memory, sizeLimit: 1Gi}}]
---
apiVersion: v1
kind: Service
metadata: {name: bildtext-triton}
spec:
  selector: {app.kubernetes.io/name: triton}
  ports: [{name: grpc, port: 8001, targetPort: grpc}]
