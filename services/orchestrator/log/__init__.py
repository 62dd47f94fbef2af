"""The event log, and the state that is rebuilt from it."""
