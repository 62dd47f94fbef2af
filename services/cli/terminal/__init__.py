"""The terminal as a channel: the parts of `gateway chat`."""
