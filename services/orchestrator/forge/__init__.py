"""Agent Forge: designing agents with Morgan, trying them out, and keeping them."""
