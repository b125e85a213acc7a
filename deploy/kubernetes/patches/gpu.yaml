apiVersion: apps/v1
kind: Deployment
metadata: {name: bildtext-triton}
spec:
  # A new pod cannot start while the old one holds the only GPU. The workers wait meanwhile.
  strategy: {type: Recreate}
  template:
    spec:
      tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
      containers:
        - name: main
          args: [--model-config-name=gpu]
          resources:
            limits: {nvidia.com/gpu: 1, memory: 16Gi}
