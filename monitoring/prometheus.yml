# Works as it is, or copy the job, the rule file and `alerting` into your own Prometheus config.
rule_files:
  - alerts.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  - job_name: agent-gateway
    scrape_interval: 15s
    # Five consecutive ports from `metrics_port`, on `metrics_host`.
    static_configs:
      - { targets: ["127.0.0.1:9780"], labels: { service: vk_bridge } }
      - { targets: ["127.0.0.1:9781"], labels: { service: orchestrator } }
      - { targets: ["127.0.0.1:9782"], labels: { service: toolrunner } }
      - { targets: ["127.0.0.1:9783"], labels: { service: restarter } }
      - { targets: ["127.0.0.1:9784"], labels: { service: web } }
