"""Builds, checks, switches and rolls back releases."""
