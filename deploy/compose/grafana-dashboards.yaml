apiVersion: 1
providers:
  - name: moorline
    type: file
    options: {path: /etc/grafana/dashboards}
