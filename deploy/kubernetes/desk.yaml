apiVersion: apps/v1
kind: Deployment
metadata: {name: bildtext-desk}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: bildtext-desk}
  template:
    metadata:
      labels: {app.kubernetes.io/name: bildtext-desk}
    spec:
      containers:
        - name: main
          image: bildtext
          args: [desk]
          env:
            - {name: BILDTEXT_DESK_HOST, value: 0.0.0.0}
            - {name: BILDTEXT_DESK_EDITORS, value: /etc/bildtext/desk/editors}
          ports: [{name: http, containerPort: 8400}]
          volumeMounts: [{name: editors, mountPath: /etc/bildtext/desk, readOnly: true}]
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 3Gi}
      volumes: [{name: editors, secret: {secretName: bildtext-editors}}]
---
# Plain HTTP. Put an Ingress with TLS in front, since editors send their passwords.
apiVersion: v1
kind: Service
metadata: {name: bildtext-desk}
spec:
  selector: {app.kubernetes.io/name: bildtext-desk}
  ports: [{name: http, port: 8400, targetPort: http}]
