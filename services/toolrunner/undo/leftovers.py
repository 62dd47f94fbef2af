"""Tells the owner what an undo left as it is, and why."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice

from gateway.common.language import Language
from gateway.toolrunner.undo import texts
from gateway.toolrunner.undo.net import Net, Thing
from gateway.toolrunner.undo.news import Naming
from gateway.toolrunner.undo.plan import CONFLICT, IN_USE, LAST_COPY, LOST, Plan
from gateway.toolrunner.undo.putting_back import FAILED
from gateway.toolrunner.undo.report import MAX_LISTED_FILES
from gateway.v1.toolrunner_pb2 import UndoResponse

_NAMES_IN_A_LINE = 6


def tell_what_is_left(
    net: Net, plan: Plan, naming: Naming, language: Language, response: UndoResponse
) -> None:
    def marked(verdict: str) -> Iterator[Thing]:
        return net.things("verdict = ?", verdict)

    response.repositories.extend(dict.fromkeys(naming.name(each, True) for each in plan.left_repositories))
    response.conflicts.extend(dict.fromkeys(islice(_names(marked(CONFLICT), naming), MAX_LISTED_FILES)))
    files = (each for each in marked(LAST_COPY) if not each.state.is_folder)
    response.kept.extend(islice(_names(files, naming), MAX_LISTED_FILES))
    for verdict, line in ((LOST, texts.LOST), (IN_USE, texts.IN_USE)):
        if names := some_of(marked(verdict), naming, language):
            response.unreached.append(line(language, names=names))
    query = "SELECT DISTINCT verdict FROM net WHERE verdict LIKE ?"
    for (verdict,) in net.db.execute(query, (f"{FAILED}%",)).fetchall():
        if failed := some_of(marked(verdict), naming, language):
            cause = verdict.removeprefix(FAILED)
            response.unreached.append(texts.NOT_RESTORED(language, cause=cause, names=failed))


def some_of(things: Iterable[Thing], naming: Naming, language: Language) -> str:
    names = _names(things, naming)
    line = ", ".join(islice(names, _NAMES_IN_A_LINE))
    return texts.AND_MORE(language, names=line, count=more) if (more := sum(1 for _ in names)) else line


def _names(things: Iterable[Thing], naming: Naming) -> Iterator[str]:
    for thing in things:
        is_gone = not thing.origin and not os.path.lexists(thing.path)
        if not (naming.is_ours(thing) or naming.is_cache(thing) or is_gone):
            yield naming.name(thing.path, thing.state.is_folder)
