apiVersion: 1
providers:
  - name: tickfan
    options:
      path: /etc/grafana/dashboards
