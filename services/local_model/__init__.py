"""Runs a llama-server for owners who have none, and fetches what that takes."""
