"""The error whose text is meant for the owner."""


class GatewayError(Exception):
    """Names a cause and its fix. Commands print it with no traceback; it never holds a secret."""


class ConfigError(GatewayError):
    """A setting is wrong, so starting again cannot help. Services exit with `EXIT_CONFIG`."""


EXIT_CONFIG = 78  # EX_CONFIG in sysexits.h
