"""Puts the state of the gateway and the outcome of an operation into the owner's words."""

from datetime import datetime

from gateway.common.config import Config
from gateway.common.language import Text, inline_code
from gateway.restarter import texts
from gateway.restarter.journal import Operation
from gateway.restarter.managers import State
from gateway.restarter.repository import Changes
from gateway.restarter.source import Source
from gateway.restarter.steps import StepFailed, means_full_disk

MAX_LOG_CHARACTERS = 3000  # With its heading, a log fits in one VK message.
_FAILURE_LOG_LINES = 25


class Reports:
    def __init__(self, config: Config, source: Source) -> None:
        self._config = config
        self._source = source

    def status(self, states: dict[str, State], busy: Operation | None, last: Operation | None) -> str:
        current = self._source.releases.linked("current")
        lines = [self._say(texts.RELEASE, release=self._name(current)), ""]
        for name, state in states.items():
            phase = self._say(texts.PHASES[state.phase], uptime=self._duration(state.uptime), service=name)
            lines.append(f"- `{name}`: {phase}")
        lines.append("")
        if busy:
            lines += [self._say(texts.IN_PROGRESS, **self._naming(busy)), ""]
        if last and last.ended and last.outcome:
            when = datetime.fromtimestamp(last.ended, self._config.zone).strftime("%Y-%m-%d %H:%M")
            heading = texts.LAST_UPDATE if last.kind == "update" else texts.LAST_ROLLBACK
            outcome = self._say(texts.OUTCOMES[last.outcome], **self._naming(last))
            lines.append(self._say(heading, when=when, outcome=outcome))
        else:
            lines.append(self._say(texts.NO_UPDATE_YET))
        return self._with_notes("\n".join(lines), current, [])

    def busy(self, operation: Operation) -> str:
        return f"{self._say(texts.IN_PROGRESS, **self._naming(operation))} {self._say(texts.ONE_AT_A_TIME)}"

    def unchanged(self, release: str) -> str:
        return self.done(texts.NOTHING_NEW, release, [])

    def switching(self, release: str) -> str:
        return self._say(texts.SWITCHING, release=self._name(release))

    def updated(self, release: str, changes: Changes, down: list[str]) -> str:
        sentences = [self._say(texts.UPDATED, release=self._name(release))]
        if changes.gained is not None:
            sentences.append(self._say(texts.GAINED, count=changes.gained))
        if changes.dropped:
            sentences.append(self._say(texts.DROPPED, count=changes.dropped))
        return self._with_notes(" ".join(sentences), release, down)

    def done(self, heading: Text, release: str, down: list[str]) -> str:
        return self._with_notes(self._say(heading, release=self._name(release)), release, down)

    def failed(
        self, operation: Operation, failure: StepFailed, aftermath: Text, running: str
    ) -> tuple[str, str]:
        """The message, and the end of the log."""
        reason = self._say(failure.reason, **failure.values)
        if means_full_disk(failure.log):
            reason = self._say(texts.DISK_FULL, folder=inline_code(str(self._config.state_dir)))
        heading = self._say(texts.FAILED, **self._naming(operation))
        message = f"{heading} {reason}\n\n{self._say(aftermath, release=self._name(running))}"
        return self._source.redact(message, self._config), self.log_end(failure.log, _FAILURE_LOG_LINES)

    def log_end(self, log: str, lines: int, characters: int = MAX_LOG_CHARACTERS) -> str:
        # Redacted before it is cut, because half a secret would not be recognised.
        end = "\n".join(self._source.redact(log, self._config).strip("\n").splitlines()[-lines:])
        if len(end) <= characters:
            return end
        cut = end[1 - characters :]
        whole_lines = cut.partition("\n")[2]
        return whole_lines if len(whole_lines) > characters / 2 else f"…{cut}"

    def _with_notes(self, message: str, release: str, down: list[str]) -> str:
        notes = [self._say(texts.STILL_DOWN, service=name) for name in down]
        if (releases := self._source.releases).units_are_stale(release):
            command = inline_code(f"sudo {releases.folder}/current/bin/gateway install")
            notes.append(self._say(texts.STALE_UNITS, command=command))
        return "\n\n".join([message, *notes])

    def _name(self, release: str) -> str:
        stamp = self._source.stamp(release)
        if not stamp.commit:
            return self._say(texts.FIRST_INSTALLED)
        branch = inline_code(stamp.branch or "HEAD")
        return self._say(texts.COMMIT_ON_BRANCH, commit=stamp.commit[:7], branch=branch)

    def _naming(self, operation: Operation) -> dict[str, str]:
        return {
            "kind": self._say(texts.KINDS[operation.kind]),
            "step": self._say(texts.STEPS[operation.step]),
        }

    def _duration(self, seconds: float) -> str:
        minutes, second = divmod(max(0, int(seconds)), 60)
        hours, minute = divmod(minutes, 60)
        days, hour = divmod(hours, 24)
        text = texts.DAYS if days else texts.HOURS if hours else texts.MINUTES if minutes else texts.SECONDS
        return self._say(text, d=days, h=hour, m=minute, s=second)

    def _say(self, text: Text, **values: object) -> str:
        return text(self._config.language, **values)
