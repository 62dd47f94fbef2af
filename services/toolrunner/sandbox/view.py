"""What a command sees of the machine, as bubblewrap's arguments."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from gateway.toolrunner.base.draft import Draft
from gateway.toolrunner.base.protected import Protected, home_folders, is_within
from gateway.toolrunner.sandbox.guards import Watch, hold_place, make_mount_point
from gateway.toolrunner.sandbox.toolchains import SYSTEM

ROOT, _TMP, _RUN, _DEV = Path("/"), Path("/tmp"), Path("/run"), Path("/dev")
_DEVICES = ("/dev/kvm", "/dev/bus/usb", "/dev/dri", "/dev/kfd")
_STREAMS = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
_SSH_INCLUDES = Path("/etc/ssh/ssh_config.d")
_NOT_COVERED = {*(path.name for path in SYSTEM), "dev", "proc"}
_MAX_LINKS = 40


@dataclass(frozen=True, kw_only=True)
class View:
    """With neither `temp` nor `host`, everything is readable but the gateway's own paths."""

    cwd: Path
    writable: Sequence[Path] = ()
    temp: Path | None = None
    """Closes the view: this becomes its /tmp, and it sees only the system, `readable` and `writable`."""
    host: bool = False
    """It sees the machine's own processes, disks and /run, but few devices and no credentials."""
    readable: Sequence[Path] = ()
    caches: Mapping[Path, Path] = field(default_factory=dict)
    """Places that a writable folder of ours stands in for."""
    unlocked: Sequence[Path] = ()
    """Credentials, sockets and code that runs later, which this command may use all the same."""
    locked: Sequence[Path] = ()
    """Stays read-only in a writable folder."""
    routes: Sequence[Path] = ()
    """Further spellings whose symlinks must work."""
    sockets: Collection[Path] = ()
    """To be put out of reach."""
    network: bool = True
    draft: Draft | None = None
    extra: Sequence[str] = ()
    """Further mounts, under /run or over a file of the system."""


class _Layer(Enum):
    READ = auto()
    WRITE = auto()
    OURS = auto()  # A writable folder of ours, in place of the real one.
    HIDDEN = auto()  # An empty folder, or a file that cannot be opened.
    BLANK = auto()  # The same, but a file reads as empty, which tools take in their stride.


_VISIBLE = (_Layer.READ, _Layer.WRITE)


class Mounts:
    """Each path has the layer of the nearest folder above it that has one.

    Build it just before the command starts, and keep `resources` open while its processes live.
    """

    def __init__(self, view: View, protected: Protected, resources: ExitStack) -> None:
        self._view = view
        self._layers = {"/": _Layer.READ}
        self._sources: dict[str, Path] = {}
        # What lies in a writable folder is in sight already, and a command may have made it a symlink.
        wanted = _existing(path for path in (view.cwd, *view.readable) if path != ROOT)
        named = [path for path in _outermost(wanted) if not is_within(path, view.writable)]
        readable, writable = _resolved(named), _resolved(_outermost(view.writable))
        if view.temp:
            self._close(view.temp, is_whole=ROOT in (*view.readable, *writable))
        self._open(readable, writable)
        self._routes = [*named, *view.writable, *view.routes, *view.caches, Path.home(), Path("/var/run")]
        self.watch = self._protect(protected, resources)
        if view.draft and (layer := self._layer(view.draft.folder)) in _VISIBLE:
            self._layers[str(view.draft.folder)] = layer
        self.made_in_temp = self._make_mount_points()

    def _layer(self, path: Path | str) -> _Layer:
        return self._layers[self._nearest(str(path))]

    def _nearest(self, path: str) -> str:
        while path not in self._layers:
            path = path.rpartition("/")[0] or "/"
        return path

    def _inside(self, folder: Path) -> list[str]:
        start = f"{folder}/"
        return [name for name in self._layers if name.startswith(start)]

    def _close(self, temp: Path, *, is_whole: bool) -> None:
        others = [
            each.path for each in os.scandir("/") if each.name not in _NOT_COVERED and _holds_anything(each)
        ]
        homes = [str(home) for home in _resolved(home_folders()) if home != ROOT]
        self._layers |= dict.fromkeys([str(_RUN), *([] if is_whole else others + homes)], _Layer.HIDDEN)
        self._layers[str(_TMP)], self._sources[str(_TMP)] = _Layer.OURS, temp

    def _open(self, readable: list[Path], writable: list[Path]) -> None:
        for layer, paths in ((_Layer.READ, readable), (_Layer.WRITE, writable)):
            if _RUN in paths and self._view.temp:  # Its own /run stays, for `extra` to be mounted in.
                paths.remove(_RUN)
                paths += (path for path in _RUN.iterdir() if not path.is_symlink())
            for path in sorted(paths):
                for name in self._inside(path):  # Opening a folder opens the home in it.
                    del self._layers[name]
                if self._layer(path) not in (layer, _Layer.WRITE) or is_within(path, [_DEV]):
                    self._layers[str(path)] = layer
        for place, source in self._view.caches.items():
            place = Path(os.path.realpath(place)) if not is_within(place, self._view.writable) else place
            layer, is_opened = self._layer(place), str(place) in self._layers
            if not is_opened and layer is not _Layer.WRITE and (layer is not _Layer.READ or place.is_dir()):
                source.mkdir(parents=True, exist_ok=True)
                self._layers[str(place)], self._sources[str(place)] = _Layer.OURS, source

    def _protect(self, protected: Protected, resources: ExitStack) -> Watch:
        view = self._view
        is_wary = bool(view.temp or view.host)
        code = list(filter(self._writes, (*protected.code, *view.locked) if is_wary else ()))
        code = [path for path in code if not any(is_within(each, [path]) for each in view.unlocked)]
        own = _outermost(self._in_sight(protected.own))
        for path in filter(self._writes, own):
            hold_place(path, resources)
        steps = {step for path in (*own, *code) for step in (path, *path.parents)}
        watch = Watch([*filter(self._writes, filter(os.path.islink, steps)), *code])

        read_only = list(filter(self._writes, _resolved(code)))
        secret = _resolved(self._in_sight(protected.credentials if is_wary else ()))
        hidden = [*_resolved(own), *self._in_sight(view.sockets)]
        if os.getuid() and os.path.isdir(_SSH_INCLUDES) and os.listdir(_SSH_INCLUDES):
            hidden.append(_SSH_INCLUDES)  # In here root's files seem to be nobody's, and ssh would stop.
        unlocked = {path: self._layer(path) for path in _existing(view.unlocked)}
        covers = {
            **dict.fromkeys(read_only, _Layer.READ),
            **{path: _Layer.BLANK for path in secret if not is_within(path, unlocked)},
            **{path: _Layer.HIDDEN for path in hidden if path not in unlocked or protected.is_own(path)},
        }
        self._pin([*covers, *(path for path in view.writable if os.path.realpath(path) == str(path))])
        for path, layer in sorted(covers.items()):
            if self._layer(path) in _VISIBLE:
                for name in self._inside(path):
                    del self._layers[name]
                self._layers[str(path)] = layer
        for path, layer in unlocked.items():
            if self._layer(path) is not layer and layer in _VISIBLE and not protected.is_own(path):
                self._layers[str(path)] = layer
        return watch

    def _pin(self, guarded: Iterable[Path]) -> None:
        """Moving a folder would move the mounts in it, and free a protected name for a forgery.

        A mount point cannot be moved, so each folder on the way to a protected or an allowed one is made one.
        """
        for path in guarded:
            if self._writes(path):
                steps = (path, *path.parents) if path in self._view.writable else path.parents
                folders = (step for step in steps if self._writes(step) and os.path.isdir(step))
                self._layers |= dict.fromkeys(map(str, folders), _Layer.WRITE)

    def _in_sight(self, paths: Iterable[Path]) -> list[Path]:
        """Those that can be seen, or that hold something which can."""
        layers = "\0".join(("", *self._layers))
        return [path for path in paths if self._layer(path) in _VISIBLE or f"\0{path!s}/" in layers]

    def _writes(self, path: Path) -> bool:
        return self._layer(path) is _Layer.WRITE

    def _make_mount_points(self) -> set[str]:
        """Commands write to our folders, so only one name is made there, by us. The rest lies in memory."""
        for name in sorted(self._layers):
            above = self._nearest(os.path.dirname(name))
            if self._layers[above] is _Layer.OURS:
                first = Path(above, name.removeprefix(above).split("/")[1])
                self._layers.setdefault(str(first), _Layer.HIDDEN)
                is_folder = first.is_dir() or not first.exists()
                make_mount_point(self._sources[above] / first.name, is_folder=is_folder)
        has_own_temp = self._layers.get(str(_TMP)) is _Layer.OURS
        return {name.split("/")[2] for name in self._layers if has_own_temp and name.startswith("/tmp/")}

    def arguments(self) -> list[str]:
        view, arguments, empty = self._view, ["--new-session"], []
        links = [link for path in self._routes if view.temp for link in _links_to(path)]
        links = [link for link in dict.fromkeys(links) if self._layer(link) is _Layer.HIDDEN]
        inner = "\0".join(("", *self._layers, *links))
        for name, layer in sorted(self._layers.items(), key=lambda item: item[0].split("/")):
            if layer in _VISIBLE:
                option = "--bind" if layer is _Layer.WRITE else "--ro-bind"
                # A device can be written through any mount, so it must have been opened by name.
                is_device = name.startswith("/dev/") and (
                    layer is _Layer.WRITE or Path(name) in view.unlocked
                )
                source = view.draft.locate(name) if view.draft else Path(name)
                # The draft may lack it, or have a symlink there.
                if source == Path(name) or _resolved([source]) == [source]:
                    arguments += ["--dev-bind" if is_device else option, str(source), name]
                arguments += _dev_bind(_STREAMS if name == "/dev" else ())
            elif layer is _Layer.OURS:
                arguments += ["--bind", str(self._sources[name]), name]
            elif os.path.isdir(name) or not os.path.exists(name):
                # A remount is slow, so a folder with nothing to be mounted in it only loses its write bits.
                is_bare = name != str(_RUN) and f"\0{name}/" not in inner
                arguments += [*["--perms", "555"] * is_bare, "--tmpfs", name]
                empty += [] if is_bare else ["--remount-ro", name]
            else:
                arguments += ["--dev-bind" if layer is _Layer.BLANK else "--ro-bind", "/dev/null", name]
            if name == "/":
                arguments += self._devices()
        arguments += (word for link in links for word in ("--symlink", os.readlink(link), link))
        arguments += [
            *view.extra,
            *empty,
            *([] if view.host else ["--proc", "/proc"]),
            "--chdir",
            str(view.cwd),
        ]
        return arguments if view.network else [*arguments, "--unshare-net"]

    def _devices(self) -> list[str]:
        if not (self._view.temp or self._view.host):
            return ["--dev-bind", "/dev", "/dev"]
        cards = (f"/dev/{name}" for name in os.listdir("/dev") if name.startswith("nvidia"))
        return ["--dev", "/dev", *_dev_bind((*_DEVICES, *cards))]


def _holds_anything(entry: os.DirEntry[str]) -> bool:
    """Or may come to, as /mnt does. Each cover delays the start."""
    with suppress(OSError):
        if entry.is_dir(follow_symlinks=False):
            return entry.name in ("mnt", "media") or bool(os.listdir(entry))
        return not entry.is_symlink() and entry.stat().st_size > 0
    return True


def _dev_bind(devices: Iterable[str]) -> list[str]:
    return [word for path in filter(os.path.exists, devices) for word in ("--dev-bind", path, path)]


def _links_to(path: Path) -> Iterator[str]:
    """The symlinks that the kernel follows on its way to a path, each where it really lies."""
    reached, pending, followed = "", list(reversed(str(path).split("/"))), 0
    while pending and followed < _MAX_LINKS:
        step = os.path.normpath(f"{reached}/{pending.pop()}")
        if os.path.islink(step):
            yield step
            target, followed = os.readlink(step), followed + 1
            pending += reversed(target.split("/"))
            reached = "" if target.startswith("/") else reached
        else:
            reached = step.rstrip("/")


def _existing(paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if os.path.exists(path)]


def _resolved(paths: Iterable[Path]) -> list[Path]:
    """Those that exist. The kernel follows symlinks several times faster than `realpath` does."""
    found = []
    for path in paths:
        with suppress(OSError):
            descriptor = os.open(path, os.O_PATH)
            found.append(os.readlink(f"/proc/self/fd/{descriptor}"))
            os.close(descriptor)
    return list(map(Path, dict.fromkeys(found)))


def _outermost(paths: Iterable[Path]) -> list[Path]:
    kept: list[Path] = []
    for path in sorted(paths, key=lambda path: path.parts):
        if not is_within(path, kept[-1:]):
            kept.append(path)
    return kept
