# For Compose. Elsewhere, find the targets your own way and keep the job names: the rules and the dashboard use them.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

# To have alerts sent, name your Alertmanager:
# alerting:
#   alertmanagers: [{static_configs: [{targets: ["alertmanager:9093"]}]}]

scrape_configs:
  # A service's name has one address for each replica.
  - job_name: bildtext-worker
    dns_sd_configs: [{names: [worker], type: A, port: 9400, refresh_interval: 15s}]
  - job_name: bildtext-desk
    dns_sd_configs: [{names: [desk], type: A, port: 9400}]
  - job_name: bildtext-ingest
    dns_sd_configs: [{names: [ingest], type: A, port: 9400}]
  - job_name: triton
    static_configs: [{targets: ["triton:8002"]}]
