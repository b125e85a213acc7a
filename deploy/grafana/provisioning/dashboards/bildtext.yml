apiVersion: 1
providers:
  - name: bildtext
    type: file
    options:
      path: /etc/grafana/dashboards
