from prometheus_client import Counter

STARTS = Counter("gateway_mcp_server_starts", "Starts of MCP servers, by outcome.", ["outcome"])
