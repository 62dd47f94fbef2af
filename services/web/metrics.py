from prometheus_client import Counter, Gauge

RESPONSES = Counter("gateway_web_responses", "HTTP responses, by status code.", ["code"])
OPEN_STREAMS = Gauge("gateway_web_open_streams", "Pages that are following a chat.")
