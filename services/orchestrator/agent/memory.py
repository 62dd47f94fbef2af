"""What each owner asked to have remembered: one Markdown file, theirs to edit."""

from pathlib import Path
from urllib.parse import quote

from gateway.common.files import read_owner_text, write_atomically
from gateway.common.words import fold
from gateway.common.words import words as words_of
from gateway.orchestrator.log.history import owner_of

MAX_MEMORY_CHARS = 8000


class Memory:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path(self, chat: str) -> Path:
        return self._folder / f"{quote(owner_of(chat).replace(':', '-', 1), safe='')}.md"

    def lines(self, chat: str) -> list[str]:
        path = self.path(chat)
        return read_owner_text(path).splitlines() if path.exists() else []

    def save(self, chat: str, lines: list[str]) -> None:
        self._folder.mkdir(exist_ok=True)
        write_atomically(self.path(chat), "".join(f"{line}\n" for line in lines).encode())

    def find(self, chat: str, words: str) -> list[str]:
        """The fact that says just this, or else all that have each of the words. One line stands for each."""
        facts = {gist(line): line for line in self.lines(chat)}
        if not (wanted := set(words_of(words))):
            return []
        if gist(words) in facts:
            return [facts[gist(words)]]
        return [line for line in facts.values() if wanted <= set(words_of(line))]

    def replace(self, chat: str, old: str | None, fact: str) -> bool:
        """Drop each spelling of a fact, and add the new one. False, with nothing changed, if it does not fit."""
        dropped = {gist(old or ""), gist(fact)} - {()}
        lines = [line for line in self.lines(chat) if gist(line) not in dropped]
        if fact.strip():
            lines.append("- " + " ".join(fact.split()))
            if sum(map(len, lines)) > MAX_MEMORY_CHARS:
                return False
        self.save(chat, lines)
        return True


def gist(fact: str) -> tuple[str, ...]:
    """Equal for facts that differ only in case, spacing or the punctuation around words."""
    bare = (word.lstrip("\"'«(").rstrip("\"'»).,;:!?") for word in fold(fact).split())
    return tuple(word for word in bare if word.strip("-—*"))
