global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files:
  - rules.yml
  - relay.rules.yml

scrape_configs:
  # The rules expect this job name. Compose gives `worker` one address for each replica.
  - job_name: stream-gp
    dns_sd_configs:
      - names: [worker]
        type: A
        port: 9464
        refresh_interval: 10s
  - job_name: stream-gp-relay
    dns_sd_configs:
      - names: [relay]
        type: A
        port: 9465
