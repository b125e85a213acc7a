# On top of compose.yaml: Triton on one NVIDIA GPU, and more workers to keep it busy.
services:
  triton:
    command: [--model-config-name=gpu]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  worker:
    deploy: {replicas: 6}
