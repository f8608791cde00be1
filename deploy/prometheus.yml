global:
  scrape_interval: 5s

scrape_configs:
  - job_name: aateam
    # Finds the replicas only while their profile runs.
    dns_sd_configs:
      - names: [server, replica-1, replica-2]
        type: A
        port: 9464
        refresh_interval: 5s
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: instance
