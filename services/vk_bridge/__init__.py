"""VK updates in, chat events out as VK messages."""
