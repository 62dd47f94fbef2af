from prometheus_client import Counter

COMMANDS = Counter("gateway_shell_commands", "Shell commands started, by level of confinement.", ["level"])
