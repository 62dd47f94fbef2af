"""Signing in to the page: `/web`, and the one-time links that it gives."""
