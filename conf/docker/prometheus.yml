global:
  scrape_interval: 5s
  evaluation_interval: 15s
rule_files:
  - ../prometheus/alerts.yml
scrape_configs:
  - job_name: tickfan
    static_configs:
      - targets: [tickfan-1:8081, tickfan-2:8081]
