"""Agent Forge's page and HTTP API: one more channel of the orchestrator."""
