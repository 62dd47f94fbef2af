"""Chats, agents, approvals and the model loop."""
