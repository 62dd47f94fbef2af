"""The simple loops that the gateway has to beat.

They record what they do as the gateway's events, so that one judge and one table serve all.
"""

import itertools
import math
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from gateway.cli.evaluation.folders import read_files, write_files
from gateway.cli.evaluation.splice import with_definitions
from gateway.cli.evaluation.task import Task
from gateway.cli.scratch_gateway import ScratchGateway
from gateway.common.config import Config, ModelConfig
from gateway.common.errors import GatewayError
from gateway.v1.events_pb2 import Event, ModelReplied, Prompted, ThreadStarted, TurnEnded, Usage
from gateway.v1.toolrunner_pb2 import ToolResult

_BLOCK = re.compile(r"```(?:bash|shell|sh)\b(.*?)```", re.S)
_COMMAND_SECONDS = 60  # The shell tool's default.
_LISTED_FILES = 60
_FAILURE_CHARS = 1200


@dataclass(frozen=True)
class Asker:
    config: Config
    model: ModelConfig

    def ask(
        self, messages: list[dict[str, str]], seconds: float, fence: str, **options: float
    ) -> ModelReplied:
        """With a `fence`, the reply is begun with it, and is only the code."""
        own = {
            "model": self.model.name or None,
            "temperature": self.config.temperature,
            "max_tokens": self.config.max_tokens or None,
            "stop": ["```"] if fence else None,
            "messages": [*messages, {"role": "assistant", "content": fence}] if fence else messages,
        }
        body = {name: value for name, value in own.items() if value is not None} | options
        key = self.config.api_key_for(self.model)
        headers = {b"Authorization": f"Bearer {key}".encode()} if key else {}
        url = f"{self.model.host}/v1/chat/completions"
        response = httpx.post(url, json=body, headers=headers, timeout=seconds, trust_env=False)
        answer = response.raise_for_status().json()
        message, timings = answer["choices"][0]["message"], answer.get("timings", {})
        usage = Usage(
            cached_tokens=timings.get("cache_n"),
            computed_tokens=timings.get("prompt_n"),
            generated_tokens=timings.get("predicted_n"),
        )
        text = message.get("content") or ""
        if fence:  # Some builds repeat the beginning.
            text = text.removeprefix(fence.strip()).partition("```")[0].strip("\n")
        return ModelReplied(content=text, reasoning=message.get("reasoning_content"), usage=usage)


@dataclass
class _Talk:
    """One task's conversation. Asking or running anything past the deadline raises TimeoutError."""

    loop: "_Baseline"
    workdir: Path
    deadline: float
    history: list[dict[str, str]]
    events: list[Event] = field(default_factory=list)

    def ask(self, text: str, fence: str = "", **options: float) -> str:
        self.history.append({"role": "user", "content": text})
        self.events.append(Event(prompted=Prompted(content=text), trace=text))
        reply = self.loop.asker.ask(self.history, self._seconds_left(), fence, **options)
        said = f"{fence}{reply.content}\n```" if fence else reply.content
        self.history.append({"role": "assistant", "content": said})
        self.events.append(Event(model_replied=reply, trace=reply.content))
        return reply.content

    def run(self, command: str, folder: Path | None = None) -> ToolResult:
        seconds = math.ceil(min(self._seconds_left(), _COMMAND_SECONDS))
        with self.loop.gateway.shell(folder or self.workdir) as shell:
            return shell.run(command, seconds, self.loop.max_output_bytes)

    def _seconds_left(self) -> float:
        if (seconds := self.deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return seconds


@dataclass(frozen=True)
class _Baseline:
    gateway: ScratchGateway
    asker: Asker
    max_output_bytes: int
    PROMPT = ""

    def work(self, task: Task, workdir: Path, timeout: float) -> list[Event]:
        talk = _Talk(self, workdir, time.monotonic() + timeout, [{"role": "system", "content": self.PROMPT}])
        talk.events.append(Event(thread_started=ThreadStarted(system_prompt=self.PROMPT)))
        try:
            for text in task.messages:
                ending = self.turn(text, task, talk)
                talk.events.append(Event(turn_ended=ending))
        except (TimeoutError, httpx.ReadTimeout):
            talk.events.append(Event(turn_ended=TurnEnded(reason=TurnEnded.REASON_STOPPED)))
        except httpx.HTTPStatusError as error:
            ending = TurnEnded(reason=TurnEnded.REASON_FAILED)
            talk.events.append(Event(turn_ended=ending, trace=error.response.text))
        except httpx.HTTPError as error:  # Counting this as a failed task would flatter the gateway.
            raise GatewayError(
                f"The model server stopped answering ({type(error).__name__}). Start it and run again."
            ) from None
        return talk.events

    def turn(self, text: str, task: Task, talk: _Talk) -> TurnEnded:
        raise NotImplementedError


@dataclass(frozen=True)
class PlainLoop(_Baseline):
    max_steps: int
    PROMPT = (
        "You do the user's tasks in the current folder by running commands: "
        "reply with one ```bash block, and you will be sent its output. "
        "When the task is done, or needs no command, answer in the user's language with no block."
    )

    def turn(self, text: str, task: Task, talk: _Talk) -> TurnEnded:
        for _ in range(self.max_steps):
            reply = talk.ask(text)
            if not (block := _BLOCK.search(reply)):
                return TurnEnded(reason=TurnEnded.REASON_ANSWERED, answer=reply)
            text = f"Output:\n{talk.run(block[1].strip()).content}"
        return TurnEnded(reason=TurnEnded.REASON_STEP_LIMIT)


class OneCommand(_Baseline):
    PROMPT = (
        "Do the user's task with one bash command, which runs in the current folder. "
        "Change only what the task asks for. If it is a question, the command must print the answer."
    )

    def turn(self, text: str, task: Task, talk: _Talk) -> TurnEnded:
        text = "\n".join(["Files:", *_listing(talk.workdir), "", text])
        for _ in range(2):
            result = talk.run(talk.ask(text, "```bash\n", temperature=0.7, max_tokens=250))
            if result.HasField("exit_code") and not result.exit_code:
                printed = result.content.removesuffix("Exit code 0.").strip()
                return TurnEnded(reason=TurnEnded.REASON_ANSWERED, answer=printed)
            text = f"It failed:\n{result.content[:_FAILURE_CHARS]}\nWrite the command again."
        return TurnEnded(reason=TurnEnded.REASON_FAILED)


def _listing(folder: Path) -> Iterator[str]:
    files = sorted(read_files(folder).items())
    for name, text in files[:_LISTED_FILES]:
        yield f"./{name} ({(folder / name).lstat().st_size} bytes)"
        yield from (f"    {line[:100]}" for line in text.splitlines()[:3] if "\0" not in text)
    if files[_LISTED_FILES:]:
        yield f"and {len(files) - _LISTED_FILES} more"


class FunctionLoop(_Baseline):
    PROMPT = "You fix Python code. Reply with the whole corrected function, in one code block."

    def turn(self, text: str, task: Task, talk: _Talk) -> TurnEnded:
        sources = {name: task.given[name] for name in task.expected}
        shown = "".join(f"{name}:\n```python\n{code}```\n\n" for name, code in sources.items())
        failures = talk.run(task.check).content[:_FAILURE_CHARS]
        request = f"{text}\n\n{shown}The tests fail:\n{failures}\n\nWrite the whole function, corrected."
        temperatures, failed = itertools.chain([0], itertools.repeat(0.9)), [sources]
        while True:
            del talk.history[1:]
            code = talk.ask(request, "```python\n", temperature=next(temperatures))
            mended = {name: with_definitions(source, code) for name, source in sources.items()}
            if mended in failed:
                continue
            result = talk.run(task.check, write_files(self.gateway.new_workdir(), {**task.given, **mended}))
            talk.events.append(Event(trace=result.content[-_FAILURE_CHARS:]))
            if result.HasField("exit_code") and not result.exit_code:
                write_files(talk.workdir, mended)
                return TurnEnded(reason=TurnEnded.REASON_ANSWERED)
            failed.append(mended)
