"""The Agent Forge page and its HTTP API."""
