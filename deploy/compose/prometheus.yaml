global:
  scrape_interval: 5s
  evaluation_interval: 15s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: moorline-worker
    static_configs:
      - targets: ["worker:10251"]
