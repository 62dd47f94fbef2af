"""Talking to llama-server."""
