"""The paths that an allowed folder does not open up, even when they lie inside it."""

import os
import pwd
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import gateway
from gateway.common.config import Config

_BESIDE_CONFIG = ("models.json", "system_prompt.txt", "agents")
_INSTALLED = ("/etc/agent-gateway", "/run/agent-gateway", "/run/credentials")
# `make run` executes or installs these, and /update takes its source from the last.
_CHECKOUT_CODE = (
    *("src", "Makefile", "makefile", "GNUmakefile", "pyproject.toml", "requirements.txt"),
    ".git/config",
)

# All relative to the home folder.
_CREDENTIALS = (
    *(".ssh", ".gnupg", ".password-store", ".pki", ".local/share/keyrings", ".local/share/kwalletd"),
    *(".netrc", ".git-credentials", ".config/git/credentials", ".cache/git/credential", ".Xauthority"),
    *(".config/gh", ".config/glab-cli", ".config/hub", ".config/rclone", ".config/sops", ".config/op"),
    *(".aws", ".azure", ".config/gcloud", ".config/yandex-cloud", ".kube", ".docker", ".s3cfg"),
    *(".vault-token", ".terraform.d/credentials.tfrc.json", ".config/containers/auth.json"),
    *(".npmrc", ".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials"),
    *(".m2/settings-security.xml", ".m2/settings.xml", ".gradle/gradle.properties"),
    *(".cache/huggingface/token", ".cache/huggingface/stored_tokens"),
    *(".pgpass", ".my.cnf", ".bash_history", ".zsh_history", ".python_history", ".psql_history"),
    # A browser's cookies include the one that opens the gateway's own page.
    *(".mozilla", ".thunderbird", ".config/chromium", ".config/google-chrome", ".config/BraveSoftware"),
    *(".config/microsoft-edge", ".config/yandex-browser", "snap/firefox", "snap/chromium", ".var/app"),
)
_STARTUP_FILES = (
    *(".profile", ".bash_profile", ".bash_login", ".bash_logout", ".bashrc", ".bash_aliases"),
    *(".zshenv", ".zprofile", ".zshrc", ".zlogin", ".config/fish", ".pam_environment", ".xprofile"),
    *(".config/systemd", ".local/share/systemd", ".config/environment.d", ".config/autostart"),
    *(".gitconfig", ".config/git", ".ssh", ".local/bin", "bin"),
    *(".gradle/init.d", ".gradle/init.gradle", ".gradle/init.gradle.kts", ".gradle/gradle.properties"),
)


@dataclass(frozen=True)
class Protected:
    """Each entry stands for a file or a whole folder, and need not exist.

    An entry behind a symlink is listed both as named and as resolved. Give the methods a resolved path.
    """

    own: tuple[Path, ...] = ()
    """The gateway's config, prompts, state and sockets: never read or written, approved or not."""
    credentials: tuple[Path, ...] = ()
    """The owner's keys and passwords: reading or writing them takes a question."""
    code: tuple[Path, ...] = ()
    """What later runs outside the sandbox (the gateway, login scripts): writing it takes a question."""
    opened: tuple[Path, ...] = ()
    """Folders inside `own` that are not the gateway's: a chat's /tmp."""

    def is_own(self, path: Path | str) -> bool:
        return f"{path}/".startswith(self._own_starts) and not is_within(path, self.opened)

    def is_credential(self, path: Path | str) -> bool:
        return f"{path}/".startswith(self._credential_starts)

    def is_code(self, path: Path | str) -> bool:
        return is_within(path, self.code)

    def unreadable_under(self, folder: Path) -> list[Path]:
        """What a search or a snapshot of this folder must leave out."""
        return [path for path in (*self.own, *self.credentials) if is_within(path, [folder])]

    @cached_property
    def _own_starts(self) -> tuple[str, ...]:
        return _starts(self.own)

    @cached_property
    def _credential_starts(self) -> tuple[str, ...]:
        return _starts(self.credentials)


def is_within(path: Path | str, roots: Iterable[Path | str]) -> bool:
    """Compares text, which is many times faster than `Path.is_relative_to`."""
    return f"{path}/".startswith(_starts(roots))


def _starts(roots: Iterable[Path | str]) -> tuple[str, ...]:
    return tuple(f"{str(root).rstrip('/')}/" for root in roots)


def protected_paths(config: Config) -> Protected:
    """Looks at the disk, so keep the result until the config is reloaded."""
    home = Path.home()
    return Protected(
        own=_with_targets(_own(config, home)),
        credentials=_with_targets(
            [*(each / name for each in home_folders() for name in _CREDENTIALS), *_system_secrets()]
        ),
        code=_with_targets([*_gateway_code(), *(home / name for name in _STARTUP_FILES)]),
    )


def home_folders() -> list[Path]:
    """`$HOME`, and the account's own if that differs: ssh goes by the second."""
    try:
        return list(dict.fromkeys([Path.home(), Path(pwd.getpwuid(os.getuid()).pw_dir)]))
    except KeyError:
        return [Path.home()]


def _own(config: Config, home: Path) -> Iterable[Path]:
    yield from (config.path, config.state_dir, home / ".config/ai-agent")
    yield from (Path(folder) for folder in _INSTALLED if os.path.exists(folder))
    yield from (config.folder / name for name in _BESIDE_CONFIG)
    other_disks = config.state_dir / "toolrunner/journal/elsewhere"  # Links to where undo keeps their files.
    yield from (each.resolve() for each in other_disks.glob("*") if os.path.exists(each))
    optional = [config.socket_dir, config.mcp_config_path, config.update.deploy_key, config.vk_ca_file]
    optional += [agent.prompt for agent in config.agents.values()]
    optional += [secret.file for secret in config.secrets.values()]
    yield from filter(None, optional)
    if folder := os.environ.get("CREDENTIALS_DIRECTORY"):
        yield Path(folder)
    # A new ./config.json would be read at the next start, except by installed units, which name their config.
    # One that exists but is not in use belongs to some other program.
    if not (local := Path("config.json").absolute()).is_file() and str(config.folder) not in _INSTALLED:
        yield local


def _system_secrets(folder: str = "/etc", depth: int = 3) -> Iterable[Path]:
    """What this account may read there and others may not: for root, /etc/shadow and the machine's keys."""
    with suppress(OSError):
        for entry in os.scandir(folder):
            status = entry.stat(follow_symlinks=False)
            if not status.st_mode & stat.S_IROTH:
                yield from [Path(entry.path)] if status.st_size and os.access(entry, os.R_OK) else ()
            elif stat.S_ISDIR(status.st_mode) and depth > 1:
                yield from _system_secrets(entry.path, depth - 1)


def _gateway_code() -> Iterable[Path]:
    package = Path(gateway.__file__).parent
    yield from (package, Path(sys.prefix), Path(sys.base_prefix))
    checkout = package.resolve().parent
    if (checkout / "pyproject.toml").exists():
        yield from (checkout / name for name in _CHECKOUT_CODE)


def _with_targets(paths: Iterable[Path]) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(form for path in paths for form in (path, Path(os.path.realpath(path)))))
