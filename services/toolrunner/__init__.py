"""Judges a tool call, then runs it."""
