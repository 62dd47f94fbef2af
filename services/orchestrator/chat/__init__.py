"""Chats, their turns and their commands."""
