# One worker for every 200 messages that wait in the group's topics.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: bildtext-worker}
spec:
  scaleTargetRef: {name: bildtext-worker}
  # Never 0: an embargo ends by a worker's timer, with no message waiting.
  minReplicaCount: 2
  # BILDTEXT_PARTITIONS; further workers would idle.
  maxReplicaCount: 6
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: {stabilizationWindowSeconds: 600} # each change pauses the group
  triggers:
    - type: kafka
      authenticationRef: {name: bildtext-kafka}
      metadata:
        bootstrapServersFromEnv: BILDTEXT_KAFKA
        consumerGroupFromEnv: BILDTEXT_GROUP
        lagThreshold: "200"
        offsetResetPolicy: earliest
        # Lag that does not move is an outage, or a transaction's marker, and no work for more workers.
        excludePersistentLag: "true"
        sasl: scram_sha512
        tls: enable
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: bildtext-kafka}
spec:
  secretTargetRef:
    - {parameter: username, name: bildtext-kafka, key: username}
    - {parameter: password, name: bildtext-kafka, key: password}
    - {parameter: ca, name: bildtext-kafka, key: ca.crt}
