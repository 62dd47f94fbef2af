"""Tools from the owner's MCP servers. The SDK is heavy, so it is imported when a server first starts."""

from gateway.toolrunner.mcp.report import ServerReport, report_servers
from gateway.toolrunner.mcp.tools import McpTools

__all__ = ["McpTools", "ServerReport", "report_servers"]
