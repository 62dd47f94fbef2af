"""Scenario folders: a task, the model's replies, and what must come of them."""
