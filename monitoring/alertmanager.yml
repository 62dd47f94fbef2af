# Sends every alert to the owner's chat. The gateway's config needs "hooks": {"alerts": {"token": "…"}},
# and the file below holds the same token.
route:
  receiver: agent-gateway
  group_by: [alertname]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 12h

receivers:
  - name: agent-gateway
    webhook_configs:
      - url: http://127.0.0.1:8700/hooks/alerts
        send_resolved: true
        http_config:
          authorization:
            credentials_file: /etc/prometheus/gateway-hook-token
