"""What `gateway install` tells the owner at its end."""

import re
from collections.abc import Iterator

from gateway.cli.installation import layout
from gateway.cli.installation.machine import in_a_home
from gateway.cli.installation.system_files import owns_command
from gateway.cli.installation.takeover import Takeover, voice_folder
from gateway.common.config import Config

_SSH_REMOTE = re.compile(r"ssh://|[^/]+:(?!//)")


def describe(config: Config, taken: Takeover) -> str:
    command = "sudo gateway"
    if not owns_command():
        command = f"sudo {layout.RELEASES_DIR}/good/bin/gateway --config {layout.CONFIG}"
    rows = {
        "Config": f"{layout.CONFIG} (after an edit: {command} reload)",
        "Data": layout.STATE_DIR,
        "Works in": config.workdir,
        "Updates": taken.remote or "none",
        "Chat": f"{command} chat",
        "Check": f"{command} doctor",
        "Logs": "sudo journalctl -u 'gateway-*' -f",
    }
    if config.web.enabled:
        rows["Web page"] = f"{command} chat -m /web (prints a login link)"
    table = [f"{name:<9} {value}" for name, value in rows.items()]
    return "\n".join(["", *table, *(f"\nNote: {note}" for note in _notes(config, taken, command))])


def _notes(config: Config, taken: Takeover, command: str) -> Iterator[str]:
    again = f"in {layout.CONFIG} and install again"
    if not taken.credentials["token_vk"]:
        yield f"VK is off. To turn it on, run `{command} init` and install again."
    if not taken.remote:
        yield f'/update has no source. Set "update": {{"remote": URL}} {again}.'
    elif _SSH_REMOTE.match(taken.remote) and not taken.credentials["deploy_key"]:
        yield f'/update cannot use your SSH keys. Set "update": {{"deploy_key": PATH}} {again}.'
    if (voice := voice_folder(config)) and in_a_home(voice):
        yield f'The bridge cannot see home folders. Move {voice} out, set "voice.model" {again}.'
    if config.path == layout.CONFIG:
        yield "The installed config was kept. To replace it with another, add --config PATH."
    for path in (config.mcp_config_path, config.update.deploy_key):
        if path and path.exists() and not path.is_relative_to(layout.CONFIG_DIR):
            yield f"{path} was copied. If it holds a secret and nothing else uses it, delete it."
