"""Carries a plan out. Each step goes through the journal, so an undo can be undone, or go on after a kill."""

import errno
import os
import secrets
import stat
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress

from gateway.toolrunner.journal import Act, Recorder, RefusedError
from gateway.toolrunner.journal.states import State, in_its_folder, look, parent_of, parents
from gateway.toolrunner.journal.stores import duplicate
from gateway.toolrunner.undo.comparing import MAX_READ_BYTES
from gateway.toolrunner.undo.net import Net, Thing
from gateway.toolrunner.undo.plan import CONFLICT, GO

FAILED = "failed: "
"""Begins the verdict of a thing that could not be put back. The cause follows."""


class PuttingBack:
    def __init__(self, net: Net, recorder: Recorder, *, force: bool) -> None:
        self._net, self._recorder, self._force = net, recorder, force
        # After the gateway's own going back a check runs, and make would take an old time to mean "built".
        self._sets_new_times = recorder.stretch.is_aside

    def run(self) -> None:
        self._each(self._put_in_place, "origin NOT NULL", "origin")
        self._each(self._remove_new, "origin IS NULL", "current DESC")
        self._each(self._restore_file, "origin NOT NULL", "id")
        self._each(self._restore_folder, "origin NOT NULL", "current DESC")

    def _each(self, step: Callable[[Thing], None], condition: str, order: str) -> None:
        for thing in self._net.things(f"verdict = ? AND {condition}", GO, order=order):
            try:
                if thing.verdict == GO:
                    step(thing)
            except OSError as error:
                self._net.mark(f"{FAILED}{error.strerror}", "id = ?", thing.id)
            except RefusedError:
                self._net.mark(f"{FAILED}{os.strerror(errno.ENOSPC)}", "id = ?", thing.id)

    def _put_in_place(self, thing: Thing) -> None:
        """Folders come before what is in them, so the way to its place is already as it was."""
        assert thing.origin and thing.before
        home, before = self._net.home_of(thing.origin), thing.before
        if not home or (home != thing.current and not self._make_room(home, thing)):
            self._net.mark(CONFLICT, "id = ?", thing.id)
            return
        thing = self._net.find("id = ?", thing.id) or thing  # Making room may have moved its folder.
        if thing.current and thing.current != home:
            self._move(thing, home)
        now = look(home)
        if before.is_folder and not now:
            with self._changing(Act.MAKE, home) as name:
                os.mkdir(name, 0o700)
        elif not before.is_folder and (not now or (thing.is_rewritten and not _is_same_file(now, before))):
            if now:
                self._remove(home)
            self._bring_back(thing, home)
        thing.current = home
        self._net.save(thing)

    def _make_room(self, home: bytes, thing: Thing) -> bool:
        if not (there := look(home)):
            for folder in reversed([each for each in parents(home) if not look(each)]):
                with self._changing(Act.MAKE, folder) as name:
                    os.mkdir(name)
        elif (other := self._net.at(home)) and other.verdict == GO:
            self._move(other, b"%s/.undo-%s" % (parent_of(home), secrets.token_hex(4).encode()))
        elif there.is_folder and thing.state.is_folder and not thing.current:
            pass
        elif self._force:
            self._remove_tree(home)
        else:
            return False
        return True

    def _move(self, thing: Thing, target: bytes) -> None:
        assert thing.current
        source, is_folder = thing.current, thing.state.is_folder
        with ExitStack() as opened:
            for folder in (parent_of(target), *([source] if is_folder else [])):
                opened.enter_context(_writable(folder))
            with self._changing(Act.MOVE, source, target) as name, in_its_folder(target) as new_name:
                os.rename(name, new_name)
        if is_folder:
            self._net.carry(source, target)
        thing.current = target
        self._net.save(thing)

    def _bring_back(self, thing: Thing, home: bytes) -> None:
        assert thing.before
        if not (kept := thing.kept):
            raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
        before = thing.before
        if before.has_other_names and not _is_same_file(look(kept), before):
            others = self._net.things("inode = ? AND current NOT NULL AND id != ?", before.inode, thing.id)
            kept = next((each.path for each in others if _is_same_file(look(each.path), before)), kept)
        is_itself = _is_same_file(look(kept), before)
        with self._changing(Act.MAKE, home) as name:
            if is_itself and before.links > 1:
                os.link(kept, name, follow_symlinks=False)
            elif is_itself and not self._gets_a_new_time(thing):
                os.rename(kept, name)  # A link left in the store would make gzip, for one, refuse the file.
                self._recorder.release(kept)
            else:
                duplicate(kept, name, before.mode)
                thing.kept = None

    def _remove_new(self, thing: Thing) -> None:
        if look(thing.path):
            self._remove(thing.path)

    def _restore_file(self, thing: Thing) -> None:
        assert thing.before and thing.current
        if thing.before.is_folder:
            return
        copy = look(thing.kept) if thing.kept and thing.is_rewritten else None
        if thing.kept and copy and copy.is_file and not _is_same_file(copy, thing.before):
            # In place, for its other names and for whoever has it open.
            path = thing.current
            with in_its_folder(path) as name, _writable(path), self._recorder.changing(Act.WRITE, path):
                duplicate(thing.kept, name, thing.before.mode)
        self._restore_attributes(thing, has_time=not self._gets_a_new_time(thing))

    def _restore_folder(self, thing: Thing) -> None:
        if thing.state.is_folder:
            self._restore_attributes(thing, has_time=True)

    def _restore_attributes(self, thing: Thing, *, has_time: bool) -> None:
        assert thing.before and thing.current
        before, now = thing.before, look(thing.current)
        has_time = has_time and bool(before.inode)  # The snapshots of earlier releases knew no times.
        if not now or (now.has_attributes_of(before) and now.modified == before.modified):
            return
        with (
            in_its_folder(thing.current) as name,
            self._recorder.changing(Act.ADJUST, thing.current, sets_time=has_time),
        ):
            with suppress(PermissionError):  # Only root can give a file away, or set the time of another's.
                if before.owner and before.owner != now.owner:
                    os.chown(name, *before.owner, follow_symlinks=False)
            with suppress(PermissionError):
                if has_time:
                    os.utime(name, ns=(before.modified, before.modified), follow_symlinks=False)
            if not stat.S_ISLNK(now.mode) and os.lstat(name).st_mode != before.mode:
                os.chmod(name, stat.S_IMODE(before.mode))
            _restore_extended_attributes(name, before, thing.after)

    def _gets_a_new_time(self, thing: Thing) -> bool:
        before = thing.before
        return bool(self._sets_new_times and thing.is_rewritten and before and before.size <= MAX_READ_BYTES)

    def _remove_tree(self, path: bytes) -> None:
        if (state := look(path)) and state.is_folder:
            for folder, folders, files in os.walk(path, topdown=False):
                for name in (*files, *folders):
                    self._remove(folder + b"/" + name)
        self._remove(path)

    def _remove(self, path: bytes) -> None:
        with self._changing(Act.REMOVE, path) as name:
            (os.rmdir if stat.S_ISDIR(os.lstat(name).st_mode) else os.unlink)(name)

    @contextmanager
    def _changing(self, act: Act, path: bytes, target: bytes = b"") -> Iterator[bytes]:
        with (
            in_its_folder(path) as name,
            _writable(parent_of(path)),
            self._recorder.changing(act, path, target),
        ):
            yield name


def _is_same_file(now: State | None, before: State) -> bool:
    """By inode alone, since a disk's device number can change with a reboot."""
    return now is not None and now.inode == before.inode and stat.S_IFMT(now.mode) == stat.S_IFMT(before.mode)


def _restore_extended_attributes(path: bytes, before: State, left: State | None) -> None:
    """One that somebody has set or removed since the agent `left` the file stays so."""
    now = look(path)
    wanted, found = before.extended_attributes, now.extended_attributes if now else None
    if wanted is None or found is None:
        return
    as_left = left.extended_attributes if left and _is_same_file(now, left) else None
    for name in wanted | found:
        if found.get(name) != wanted.get(name) and (as_left is None or found.get(name) == as_left.get(name)):
            # Only tags need the right to write. An access list holds the mode, which `_writable` would put back.
            with _writable(path) if name.startswith(b"user.") else nullcontext():
                if name in wanted:
                    os.setxattr(path, name, wanted[name], follow_symlinks=False)
                else:
                    os.removexattr(path, name, follow_symlinks=False)


@contextmanager
def _writable(path: bytes) -> Iterator[None]:
    """The work may have left a folder or a file of ours read-only."""
    if os.access(path, os.W_OK):
        yield
        return
    descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    try:
        handle, mode = f"/proc/self/fd/{descriptor}", stat.S_IMODE(os.fstat(descriptor).st_mode)
        os.chmod(handle, mode | stat.S_IWUSR)
        try:
            yield
        finally:
            os.chmod(handle, mode)
    finally:
        os.close(descriptor)
