"""The server's own news, from `gateway notify` and from hooks, and questions that wait in other chats."""
