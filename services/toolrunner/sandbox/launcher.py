"""Starts commands in a closed sandbox, with what was opened for them, or with none."""

import asyncio
import os
import secrets
import shutil
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import partial
from operator import call
from pathlib import Path

import structlog

from gateway.common.config import Config
from gateway.common.errors import ConfigError
from gateway.toolrunner.base.clients import Service, paths_of, sockets_of
from gateway.toolrunner.base.draft import Draft
from gateway.toolrunner.base.metrics import SANDBOXED
from gateway.toolrunner.base.protected import protected_paths
from gateway.toolrunner.base.temp import TMP, ChatTemp
from gateway.toolrunner.base.tool import is_offline
from gateway.toolrunner.network.visits import Network, Visit
from gateway.toolrunner.sandbox import environment
from gateway.toolrunner.sandbox.caches import MOVING_VARIABLES, cache_places
from gateway.toolrunner.sandbox.chat_network import ChatNetworks
from gateway.toolrunner.sandbox.guards import remove_placeholders
from gateway.toolrunner.sandbox.host import NAMES_ONLY, look_at_host
from gateway.toolrunner.sandbox.jobs import Job, SandboxError, Starter, Wrapped
from gateway.toolrunner.sandbox.limits import limited_shell
from gateway.toolrunner.sandbox.login import login_variables, started_by_systemd
from gateway.toolrunner.sandbox.namespace import Namespace, SandboxedJob
from gateway.toolrunner.sandbox.planting import Guard
from gateway.toolrunner.sandbox.sockets import bound_sockets
from gateway.toolrunner.sandbox.ssh_broker import lend_ssh
from gateway.toolrunner.sandbox.support import check_sandbox, try_bubblewrap
from gateway.toolrunner.sandbox.toolchains import PACKAGE_RECORDS, toolchains
from gateway.toolrunner.sandbox.unconfined import UnconfinedJob, under_reaper
from gateway.toolrunner.sandbox.view import ROOT, Mounts, View

log = structlog.get_logger()

_RANK_CONFINED, _RANK_WITH_SSH, _RANK_OPENED = range(3)
_REST_SECONDS = 120
_ANDROID_TOOLS = frozenset({"adb", "emulator", "avdmanager", "sdkmanager", "gradle", "gradlew", "flutter"})


class Level(Enum):
    CONFINED = "confined"
    """It sees the system, toolchains, the allowed folders and what was opened for it."""
    FULL = "full"
    """No sandbox."""


@dataclass(frozen=True, kw_only=True)
class Access:
    level: Level
    cwd: Path
    folders: Sequence[Path]
    """Writable."""
    readable: Sequence[Path] = ()
    unlocked: Sequence[Path] = ()
    """The credentials, sockets and code that runs later which the owner's answer opened."""
    routes: Sequence[Path] = ()
    """The opened paths as the command spells them."""
    services: frozenset[Service] = frozenset()
    is_opened: bool = False
    """It gets more than the chat's other commands, which must not borrow that."""
    guard: Guard = field(default_factory=Guard)
    runs_code: bool = True
    read_only: bool = False
    ssh: bool = False
    programs: frozenset[str] = frozenset()
    """Those that the command line itself runs, as the owner or their rules saw it."""
    variables: Mapping[str, str] = field(default_factory=dict)
    host_view: bool = False
    """For a confined line of status commands: it writes nowhere, and sees the real processes and services."""
    hides_arguments: bool = False
    start: Starter = call
    visit: Visit | None = None
    """Its way out of the chat's network. With none, it has only the loopback."""
    draft: Draft | None = None
    """It sees this copy in the place of the folder."""


@dataclass
class _Room:
    """What one chat's commands share. Its read-only agents have a room of their own."""

    chat: str
    folder: Path
    temp: ChatTemp
    namespace: Namespace | None = None
    jobs: list[Job] = field(default_factory=list)

    def foreign(self, sockets: Mapping[Path, set[str]], rank: int) -> list[Path]:
        """The sockets to hide: all but those of this room's own jobs with at most that much access."""
        ours = set(self.namespace.open_files(rank)) if sockets and self.namespace else set()
        return [path for path, names in sockets.items() if not names & ours]


class Sandbox:
    def __init__(self, config: Config, folder: Path) -> None:
        """`folder` is for temporary files. It is emptied now."""
        self.offline = is_offline()
        self._folder = folder
        self._caches = folder.with_name("caches")
        self._rooms: dict[tuple[str, bool], _Room] = {}
        self._resting: tuple[Namespace, asyncio.TimerHandle] | None = None
        self._login_lock = asyncio.Lock()
        self.chat_networks = ChatNetworks()
        self.network = Network(folder.parent, self.environment, self.chat_networks.entrance)
        self.configure(config)
        _remove(folder)
        remove_placeholders(self.protected.own)

    def configure(self, config: Config) -> None:
        """Takes a config, at the start or on a reload. Running commands keep the view that they have."""
        check = try_bubblewrap() if self.offline else check_sandbox(config)
        if not check.works and config.sandbox == "required":
            raise ConfigError(f'{config.path}: "sandbox" is "required", but {check.problem} {check.fix}')
        if not check.works and config.sandbox == "auto":
            log.warning("there is no sandbox, so every command asks", cause=check.problem, fix=check.fix)
        self.config = config
        self.protected = protected_paths(config)
        self._bwrap = check.bwrap
        self._env: dict[str, str] | None = None
        self.toolchains: tuple[Path, ...] = ()
        """Known once `environment` has been awaited."""
        self._cache_places: dict[Path, str] = {}
        SANDBOXED.set(check.works)

    @property
    def active(self) -> bool:
        return bool(self._bwrap)

    @property
    def default_cwd(self) -> Path:
        with suppress(OSError):
            self.config.workdir.mkdir(parents=True, exist_ok=True)
        return self.config.workdir

    async def environment(self) -> dict[str, str]:
        async with self._login_lock:
            if self._env is None:
                env = environment.for_commands(os.environ, self.config)
                if started_by_systemd() and not self.offline:
                    # In the sandbox, since an approved command may have edited the profile.
                    wrap = partial(self.alone, view=View(cwd=ROOT, writable=[ROOT]))
                    env = environment.for_commands(env | await login_variables(env, wrap), self.config)
                env = environment.npm_registries() | env
                self.toolchains = await asyncio.to_thread(toolchains, env)
                self._env, self._cache_places = env, cache_places(env)
            return self._env

    @contextmanager
    def alone(
        self, command: Sequence[str], env: Mapping[str, str], view: View | None = None
    ) -> Iterator[tuple[list[str], dict[str, str]]]:
        """The command line and variables for a program that shares nothing, by default with the owner's files.

        Start it from the main thread and inside the block. Its children end with it, and it ends with us.
        """
        self._require_if_offline()
        if not self.active:
            yield under_reaper(command), dict(env)
            return
        cwd = self.default_cwd
        if self.offline and not view:
            access = Access(level=Level.CONFINED, cwd=cwd, folders=[cwd, *self.config.allowed_dirs])
            view = self._view(access, self._room("", read_only=False), env, [])
        with ExitStack() as resources:
            mounts = Mounts(view or View(cwd=cwd, writable=[ROOT]), self.protected, resources)
            variables, loaders = environment.split_for_bubblewrap(env)
            own = [self._bwrap, "--unshare-user", "--unshare-pid", "--die-with-parent", "--cap-drop", "ALL"]
            yield [*own, *mounts.arguments(), *loaders, "--", *command], variables

    @asynccontextmanager
    async def run(
        self, chat: str, command_line: str, access: Access, output: int
    ) -> AsyncIterator[tuple[Job, list[Path]]]:
        """Start a shell command, to be waited for inside the block. If the block raises, the job is ended.

        After the block, the list holds the protected paths that the command changed and we put back.
        """
        self._require_if_offline()
        if access.read_only or self.offline:
            access = replace(access, level=Level.CONFINED)  # No approval lifts these.
        env = {**await self.environment(), **access.variables}
        room = self._room(chat, access.read_only)
        is_confined = self.active and access.level is Level.CONFINED
        shell_text = NAMES_ONLY * access.hides_arguments + command_line
        command = limited_shell(shell_text, self.config.limits, confined=is_confined)
        restored: list[Path] = []
        async with AsyncExitStack() as stack:
            stack.callback(self.tidy)
            if not is_confined:
                job: Job = UnconfinedJob(command, access.cwd, env, output, access.start)
            elif access.host_view and not self.offline:
                env |= environment.for_services(env, access.folders)
                job = look_at_host(
                    self._bwrap, command, access.cwd, access.services, env, self.protected, output
                )
            else:
                shim = []
                room.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
                if access.ssh and not self.offline:
                    lending = lend_ssh(command_line, room.folder, partial(self._with_keys, env), access.visit)
                    shim = await stack.enter_async_context(lending)
                job, mounts = self._start(command, access, room, env, shim, output)
                stack.callback(lambda: restored.extend([*mounts.watch.restore(), *access.guard.restore()]))
            room.jobs.append(job)
            try:
                yield job, restored
            except BaseException:
                await job.end()
                raise
            finally:
                job.in_foreground = False

    def _start(
        self,
        command: list[str],
        access: Access,
        room: _Room,
        env: dict[str, str],
        shim: list[str],
        output: int,
    ) -> tuple[Job, Mounts]:
        if not (room.namespace and room.namespace.is_open):
            if room.namespace:
                room.namespace.close()
            room.namespace = self._end_rest(room.chat) or Namespace(
                self.chat_networks.of(room.chat, self._bwrap)
            )
        view = self._view(access, room, env, shim)
        view = replace(view, extra=[*view.extra, *access.visit.mounts]) if access.visit else view
        for_services = environment.for_services(env, access.folders) if access.services else {}
        env = environment.without_credentials(env) | for_services | {"TMPDIR": "/tmp"}
        env = {name: value for name, value in env.items() if name not in MOVING_VARIABLES}
        if access.read_only or self.offline:
            env = env | {"XDG_CACHE_HOME": "/tmp/.cache", "npm_config_cache": "/tmp/.cache/npm"}
        variables, loaders = environment.split_for_bubblewrap(env)
        rank = _RANK_OPENED if access.is_opened else _RANK_WITH_SSH if shim else _RANK_CONFINED
        with ExitStack() as resources:
            mounts = Mounts(view, self.protected, resources)
            room.temp.prepare(TMP / name for name in mounts.made_in_temp)
            arguments = [*mounts.arguments(), *loaders, "--", *command]
            job = SandboxedJob(
                room.namespace,
                arguments,
                variables,
                output,
                rank=rank,
                visit=access.visit,
                start=access.start,
            )
            job.resources.push(resources.pop_all())
        return job, mounts

    def _view(self, access: Access, room: _Room, env: Mapping[str, str], shim: list[str]) -> View:
        sockets = bound_sockets()
        reached = [path for path in sockets if sockets_of(access.services).search(str(path))]
        reached += paths_of(access.services)
        readable = [*access.folders, *access.readable, *reached, *room.temp.lent()]
        readable += self.toolchains
        writable, caches = [] if access.read_only else list(access.folders), {}
        # Each mount delays the start, so plain file commands go without these.
        if access.runs_code or access.programs & {"git", "adb"}:
            readable += PACKAGE_RECORDS
            if not (access.read_only or self.offline):
                caches = {place: self._caches / name for place, name in self._cache_places.items()}
                writable += _android_folders(env) if access.programs & _ANDROID_TOOLS else ()
        if TMP in readable and TMP not in writable:  # Its own /tmp stays, to write to.
            readable = [*(path for path in readable if path != TMP), *room.temp.machines_files()]
        room.temp.prepare(())
        hooks = access.guard.hook_folders() if access.runs_code else []
        return View(
            cwd=access.cwd,
            writable=writable,
            temp=room.temp.folder,
            readable=readable,
            caches=caches,
            unlocked=[*access.unlocked, *reached],
            locked=[*map(access.draft.as_named, hooks)] if access.draft else hooks,
            routes=access.routes,
            sockets=room.foreign(sockets, _RANK_WITH_SSH),
            network=not self.offline,
            draft=access.draft,
            extra=shim,
        )

    def _with_keys(self, env: Mapping[str, str], command: Sequence[str], cwd: Path) -> Wrapped:
        # ssh can be told to send variables to the other side.
        agent = {name: value for name, value in env.items() if name == "SSH_AUTH_SOCK"}
        return self.alone(command, environment.without_credentials(env) | agent, View(cwd=cwd))

    def _require_if_offline(self) -> None:
        if self.offline and not self.active:
            raise SandboxError("a scenario's commands need bubblewrap to keep them off the network")

    def _room(self, chat: str, read_only: bool) -> _Room:
        if (chat, read_only) not in self._rooms:
            folder = Path(os.path.realpath(self._folder), secrets.token_hex(5))  # Made by its first command.
            self._rooms[chat, read_only] = _Room(chat, folder, ChatTemp(folder))
        return self._rooms[chat, read_only]

    def temp(self, chat: str, read_only: bool) -> ChatTemp:
        return self._room(chat, read_only).temp

    def temp_folders(self) -> tuple[Path, ...]:
        return tuple(room.temp.folder for room in self._rooms.values())

    def tidy(self) -> None:
        """Let go of the jobs that are over."""
        for room in self._rooms.values():
            for job in [job for job in room.jobs if not (job.in_foreground or job.is_alive())]:
                room.jobs.remove(job)
                job.resources.close()
            if room.namespace and not room.jobs:
                self._rest(room.namespace)
                room.namespace = None
        self.chat_networks.tidy()

    def _rest(self, namespace: Namespace) -> None:
        """Making a namespace is a third of a command's start, so the last one waits a while for the next."""
        self._end_rest()
        network = namespace.network
        if is_empty := len(network.members) == 1 and not namespace.processes():
            network.vacate()
        if not (is_empty and network.is_reusable):
            namespace.close()
            return
        namespace.jobs.clear()
        self._resting = namespace, asyncio.get_running_loop().call_later(_REST_SECONDS, self._end_rest)

    def _end_rest(self, chat: str | None = None) -> Namespace | None:
        """The resting namespace, if this chat can have it. Otherwise it is closed."""
        resting, self._resting = self._resting, None
        if resting:
            namespace, timer = resting
            timer.cancel()
            if (
                chat is not None
                and namespace.is_open
                and self.chat_networks.hand_over(namespace.network, chat)
            ):
                return namespace
            namespace.close()
        return None

    async def clear(self, chat: str | None = None) -> None:
        """End all that a chat, or every chat, has running, and empty its temporary folder."""
        rooms = {key: room for key, room in self._rooms.items() if chat in (key[0], None)}
        await asyncio.gather(*(job.end() for room in rooms.values() for job in room.jobs))
        self.tidy()
        self._end_rest()
        self.chat_networks.tidy(keep=1 if chat else 0)
        self.network.forget(chat or "")
        for key, room in rooms.items():
            if not room.jobs and self._rooms.pop(key, None) is not None:
                await asyncio.to_thread(_remove, room.folder)


def _android_folders(env: Mapping[str, str]) -> list[Path]:
    """They hold the emulator's devices, and the keys of adb and of debug builds."""
    folder = Path(env.get("ANDROID_USER_HOME", Path.home() / ".android"))
    with suppress(OSError):
        folder.mkdir(exist_ok=True)
    return [folder, Path(env.get("ANDROID_AVD_HOME", folder))]


def _remove(folder: Path) -> None:
    """Go's module cache, for one, is made of read-only folders."""
    for parent, children, _ in os.walk(folder):
        for child in children:
            with suppress(OSError, NotImplementedError):
                os.chmod(os.path.join(parent, child), 0o700, follow_symlinks=False)
    shutil.rmtree(folder, ignore_errors=True)
