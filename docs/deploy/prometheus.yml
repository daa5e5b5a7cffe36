# Scrapes `tally serve`. Add the job to your own file, or try it with `prometheus --config.file prometheus.yml`.
scrape_configs:
  - job_name: tally
    scrape_interval: 15s
    # Keeps tally's container, pod and namespace labels where service discovery adds those of tally's own pod.
    honor_labels: true
    static_configs:
      - targets: ["127.0.0.1:9770"]
    # For an agent with --token-file and --tls-cert:
    #authorization: {credentials_file: /etc/prometheus/tally-token}
    #scheme: https
    #tls_config: {ca_file: /etc/prometheus/tally-ca.pem}
