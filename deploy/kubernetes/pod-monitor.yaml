apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {name: bildtext}
spec:
  # The pods' names are the job names that the alert rules and the dashboard use.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {app.kubernetes.io/part-of: bildtext}
  podMetricsEndpoints: [{port: metrics, interval: 15s}]
