apiVersion: apps/v1
kind: Deployment
metadata: {name: bildtext-ingest}
spec:
  # One at a time: two would share wireQ's rate limit and send each entry twice.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: bildtext-ingest}
  template:
    metadata:
      labels: {app.kubernetes.io/name: bildtext-ingest}
    spec:
      containers:
        - name: main
          image: bildtext
          args: [ingest]
          env:
            - {name: BILDTEXT_WIREQ, valueFrom: {secretKeyRef: {name: bildtext-wireq, key: url}}}
            - name: BILDTEXT_PICTURE_HOSTS
              valueFrom: {secretKeyRef: {name: bildtext-wireq, key: picture-hosts, optional: true}}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
