"""Where an installation keeps things. The files in systemd/ name the same places."""

from pathlib import Path

import gateway
from gateway.common.config import SERVICES

CONFIG_DIR = Path("/etc/agent-gateway")
CONFIG = CONFIG_DIR / "config.json"
CREDENTIALS_DIR = CONFIG_DIR / "credentials"
STATE_DIR = Path("/var/lib/agent-gateway")
RELEASES_DIR = STATE_DIR / "releases"
SOCKET_DIR = Path("/run/agent-gateway")
UNIT_DIR = Path("/etc/systemd/system")
COMMAND = Path("/usr/local/bin/gateway")
BACK_OFF = Path("/usr/local/lib/agent-gateway/back-off")
SYSUSERS = Path("/etc/sysusers.d/agent-gateway.conf")
TMPFILES = Path("/etc/tmpfiles.d/agent-gateway.conf")
POLKIT_RULE = Path("/etc/polkit-1/rules.d/50-agent-gateway.rules")

TARGET = "gateway.target"
ALL_SERVICES = (*SERVICES, "local_model")
CREDENTIALS = (
    "token_vk",
    "llama_api_key",
    "model_api_keys",
    "web_token",
    "hook_tokens",
    "mcp_secrets",
    "update_remote",
    "deploy_key",
)


def unit(service: str) -> str:
    return f"gateway-{service}.service"


def template(name: str) -> str:
    """A file of systemd/, which a wheel holds inside the package and a checkout beside it."""
    package = Path(gateway.__file__).resolve().parent
    folder = package / "systemd" if (package / "systemd").is_dir() else package.parent / "systemd"
    return (folder / name).read_text()
