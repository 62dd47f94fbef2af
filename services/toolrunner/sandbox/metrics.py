from prometheus_client import Gauge

SANDBOXED = Gauge("gateway_sandbox_active", "1 if commands run in bubblewrap, else 0.")
