"""Turns an owner's config into an installed one: absolute paths, prompts beside it, and no secret in it."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from gateway.cli.installation import layout
from gateway.cli.installation.system_files import File
from gateway.common.config import Config, McpServerConfig, ModelsFile, Section, without_login
from gateway.common.config_file import read_json_object
from gateway.common.errors import ConfigError
from gateway.restarter.origin import absolute_remote

_BESIDE_CONFIG = ("system_prompt.txt", "models.json", "AGENTS.md", "CLAUDE.md", "agents", "skills")
_MCP_FILE = "mcp.json"
_VK_CA_FILE = "vk_ca.pem"
MODELS_FILE = "models.json"

Json = dict[str, Any]


@dataclass(frozen=True)
class Takeover:
    files: dict[str, File]
    """By name in the installed config folder, `config.json` included."""
    credentials: dict[str, str]
    """Every credential; one that is not set is empty."""
    cleaned_original: bytes | None
    """The owner's own config without its secrets, if it had any."""
    remote: str
    cleaned_models: bytes | None = None
    """The owner's `models.json` without its keys, if it had any."""


def take_over(config: Config, remote: str, branch: str, installed: dict[str, str]) -> Takeover:
    """`remote`, `branch` and the `installed` credentials fill in what the config does not say."""
    original = read_json_object(config.path)
    settings = json.loads(json.dumps(original))
    credentials = dict.fromkeys(layout.CREDENTIALS, "") | installed | read_credentials(config.folder)
    _move_secrets(settings, credentials)
    cleaned = _encode(settings) if settings != original else None

    _make_paths_absolute(settings, config)
    _make_programs_absolute(settings.get("mcp_servers") or {}, config.folder)
    if voice := voice_folder(config):
        settings["voice"]["model"] = str(voice)
    beside = files_beside(config)
    # A built-in agent does without its prompt file.
    files = {name: _copy(path) for name, path in beside.items() if path.exists()}
    if cleaned_models := _move_model_keys(config, credentials):
        files[MODELS_FILE] = File(cleaned_models)
    names = {path: name for name, path in beside.items()}
    for agent, each in config.agents.items():
        if each.prompt:
            settings["agents"][agent]["prompt"] = names[each.prompt]
    if config.vk_ca_file:  # The bridge cannot see home folders.
        files[_VK_CA_FILE], settings["vk_ca_file"] = _copy(config.vk_ca_file), _VK_CA_FILE
    if config.mcp_config_path and config.mcp_config_path.exists():
        listed = read_json_object(config.mcp_config_path)
        _move_mcp_secrets(listed.get("mcpServers") or {}, credentials)
        _make_programs_absolute(listed.get("mcpServers") or {}, config.folder)
        files[_MCP_FILE] = File(_encode(listed))
        settings["mcp_config_path"] = _MCP_FILE

    update = settings["update"] = settings.get("update") or {}
    if update.get("remote"):
        update["remote"] = absolute_remote(update["remote"], config.folder)
    elif remote:
        update |= {"remote": remote, "branch": update.get("branch") or branch}
        _move_remote_password(update, credentials)
    if _without_password(credentials["update_remote"]) != update.get("remote"):
        credentials["update_remote"] = ""
    if config.update.deploy_key:
        credentials["deploy_key"] = _copy(config.update.deploy_key).data.decode()
        del update["deploy_key"]

    settings |= {
        "workdir": str(config.workdir),
        "state_dir": str(layout.STATE_DIR),
        "socket_dir": str(layout.SOCKET_DIR),
    }
    files["config.json"] = File(_encode(settings))
    return Takeover(files, credentials, cleaned, update.get("remote") or "", cleaned_models)


def files_beside(config: Config) -> dict[str, Path]:
    """The prompts and lists that belong with a config, by the name that each has beside a copy of it."""
    found = {
        str(path.relative_to(config.folder)): path
        for name in _BESIDE_CONFIG
        for path in _files_under(config.folder / name)
    }
    for agent, each in config.agents.items():
        if each.prompt and each.prompt.is_relative_to(config.folder):
            found[str(each.prompt.relative_to(config.folder))] = each.prompt
        elif each.prompt:
            found[f"prompts/{quote(agent, safe='')}{each.prompt.suffix}"] = each.prompt
    return found | ({_VK_CA_FILE: config.vk_ca_file} if config.vk_ca_file else {})


def voice_folder(config: Config) -> Path | None:
    """`voice.model`, if it is a folder rather than a name on a model hub."""
    folder = config.folder / os.path.expanduser(config.voice.model)
    return folder if config.voice.model and os.path.isdir(folder) else None


def read_credentials(config_folder: Path) -> dict[str, str]:
    """Those that are set and that this account may read."""
    paths = {name: config_folder / "credentials" / name for name in layout.CREDENTIALS}
    values = {name: path.read_text("utf-8-sig") for name, path in paths.items() if os.access(path, os.R_OK)}
    return {name: value for name, value in values.items() if value.strip()}


def _files_under(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir() and path.name != ".git":
        for child in sorted(path.iterdir()):
            yield from _files_under(child)


def _copy(path: Path) -> File:
    try:
        return File(path.read_bytes(), 0o755 if path.stat().st_mode & 0o100 else 0o644)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}. Mend its path in the config.") from None


def _encode(settings: Json) -> bytes:
    return (json.dumps(settings, indent=2, ensure_ascii=False) + "\n").encode()


def _make_paths_absolute(written: Any, read: object) -> Any:
    """Replace each path as `written` with what it was `read` to mean, while `~` is still the owner's home."""
    if isinstance(read, Section):
        read = dict(read)
    if isinstance(written, dict) and isinstance(read, dict):
        for key in written.keys() & read.keys():
            written[key] = _make_paths_absolute(written[key], read[key])
    elif written and isinstance(read, Path):
        return str(read)
    elif isinstance(read, list) and read and isinstance(read[0], Path):
        return [str(path) for path in read]
    return written


def _make_programs_absolute(servers: Json, folder: Path) -> None:
    for entry in servers.values():
        if "/" in (entry.get("command") or ""):
            entry["command"] = str(folder / os.path.expanduser(entry["command"]))


def _move_secrets(settings: Json, credentials: dict[str, str]) -> None:
    places = {
        "token_vk": (settings, "token_vk"),
        "llama_api_key": (settings, "llama_api_key"),
        "web_token": (settings.get("web") or {}, "token"),
    }
    for name, (section, key) in places.items():
        if section.get(key):
            credentials[name] = section.pop(key).strip()
    _move_hook_tokens(settings.get("hooks") or {}, credentials)
    _move_mcp_secrets(settings.get("mcp_servers") or {}, credentials)
    _move_remote_password(settings.get("update") or {}, credentials)


def _move_hook_tokens(hooks: Json, credentials: dict[str, str]) -> None:
    tokens = json.loads(credentials["hook_tokens"] or "{}")
    tokens |= {name: hook.pop("token").strip() for name, hook in hooks.items() if hook.get("token")}
    kept = {name: token for name, token in tokens.items() if name in hooks}
    credentials["hook_tokens"] = _encode(kept).decode() if kept else ""


def _move_model_keys(config: Config, credentials: dict[str, str]) -> bytes | None:
    listing = read_json_object(config.folder / MODELS_FILE)
    written = ModelsFile.model_validate(listing).api_keys
    hosts = {without_login(model.host) for model in config.models.values()}
    keys = json.loads(credentials["model_api_keys"] or "{}") | written
    kept = {host: key for host, key in keys.items() if host in hosts}
    credentials["model_api_keys"] = _encode(kept).decode() if kept else ""
    for entry in (listing.get("models") or {}).values():
        entry.pop("api_key", None)
    return _encode(listing) if written else None


def _move_mcp_secrets(servers: Json, credentials: dict[str, str]) -> None:
    moved = json.loads(credentials["mcp_secrets"] or "{}")
    for name, entry in servers.items():
        server = McpServerConfig.model_validate(entry)
        for key, secrets in (("env", server.env), ("headers", server.headers)):
            if secrets:
                values = {variable: secret.get_secret_value() for variable, secret in secrets.items()}
                moved.setdefault(name, {}).setdefault(key, {}).update(values)
                del entry[key]
    credentials["mcp_secrets"] = _encode(moved).decode() if moved else ""


def _move_remote_password(update: Json, credentials: dict[str, str]) -> None:
    remote = update.get("remote") or ""
    if (public := _without_password(remote)) != remote:
        credentials["update_remote"], update["remote"] = remote, public


def _without_password(remote: str) -> str:
    """Over HTTP the user's name goes too: hosts take a token in its place."""
    url = urlsplit(remote.strip())
    if url.scheme not in ("http", "https") or "@" not in url.netloc:
        return remote
    return url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
