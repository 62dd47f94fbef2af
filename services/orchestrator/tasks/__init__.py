"""Work that is not a turn of a chat. Each task has a log of its own, and runs beside the chat that it is for."""
