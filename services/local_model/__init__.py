"""A llama-server of our own, for owners who run none."""
