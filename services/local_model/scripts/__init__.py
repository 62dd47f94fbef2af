"""Programs that need the `local-model` extra. They run apart from the gateway and import nothing of it."""
