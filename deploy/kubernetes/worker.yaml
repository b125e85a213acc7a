# scaling.yaml sets the number of replicas.
apiVersion: apps/v1
kind: Deployment
metadata: {name: bildtext-worker}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: bildtext-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: bildtext-worker}
    spec:
      containers:
        - name: main
          image: bildtext
          args: [worker]
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            # Room for the second process in which a worker tries a suspect message.
            limits: {memory: 3Gi}
