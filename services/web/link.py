"""The page's token and the link that carries it. Light enough for any command to import."""

import os
import secrets
import tempfile
from contextlib import suppress
from urllib.parse import quote

from gateway.common.config import Config


def web_token(config: Config) -> str:
    """The configured token, else one that is generated once and kept in the service's folder."""
    if configured := config.secret("web_token"):
        return configured
    path = config.service_dir("web") / "token"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as fresh:
            fresh.write(secrets.token_urlsafe(32))
            fresh.flush()
            os.fsync(fresh.fileno())
            # `gateway run` and the service may both get here; a link lets only the first win.
            with suppress(FileExistsError):
                os.link(fresh.name, path)
    return path.read_text().strip()


def login_link(config: Config) -> str:
    """Signs in a browser on this machine. It holds the token: print it, never log it."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(config.web.host, config.web.host)
    host = f"[{host}]" if ":" in host else host
    return f"http://{host}:{config.web.port}/?token={quote(web_token(config), safe='')}"
