"""Running an agent's calls, and the tools that need the chat rather than the machine."""
