"""Who the agents are: the built-in ones, the config's, and those that other parts add."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from importlib.resources import files

import structlog

from gateway.common.config import AgentConfig, Config
from gateway.common.errors import ConfigError, GatewayError
from gateway.common.files import read_owner_text
from gateway.common.front_matter import front_matter_keys, without_front_matter
from gateway.common.language import Text, inline_code
from gateway.common.tool_names import EDITING_TOOLS
from gateway.orchestrator import texts
from gateway.orchestrator.log.state import MAIN

log = structlog.get_logger()

_ADDRESS = re.compile(r"\s*#([^\W\d][\w-]*(?:\.[\w-]+)*)[\s,:]*")
# Pasted code: a preprocessor's line, a setting that is commented out, a CSS rule, or a block of comments.
_CODE = re.compile(
    r"\s*#(?:(?:include|import)\s*[<\"]|(?:define|undef|if|ifn?def|pragma|region|nullable) +\S"
    r"|[\w.-]+(?:=|\(| ?\{\s*[\w-]+ ?:)|.*\n#[^\s#])"
)
# `#Port 22` and `#qa 22` have one shape, so this counts only for a name that is not like any agent's.
_SETTING = re.compile(r"\s*#(?:\w+[A-Z\d]|[\w.-]+[ \t]+(?:\S*[\d/=;]|(?:yes|no|on|off)\s*\Z))")
_NO_FRONT_MATTER = Text(
    '{path}: front matter has no effect: {keys}. An agent\'s settings go under "agents.{name}" in {config}, '
    'where "review": true makes it read-only.',
    '{path}: заголовок между строками --- не действует: {keys}. Настройки агента задаются в "agents.{name}" '
    'в {config}; там "review": true оставляет ему только чтение.',
)

_BUILT_IN: dict[str, tuple[Text, AgentConfig]] = {
    MAIN: (Text("General assistant", "Универсальный помощник"), AgentConfig(mode="primary")),
    "lead": (
        Text("Runs a job through developer, reviewer and qa", "Ведёт задачу через developer, reviewer и qa"),
        AgentConfig(mode="primary", coordinator=True),
    ),
    "developer": (Text("Writes and changes code", "Пишет и меняет код"), AgentConfig(leaf=True)),
    "reviewer": (
        Text("Reviews changes, read-only", "Проверяет изменения, только чтение"),
        AgentConfig(leaf=True, review=True),
    ),
    "qa": (Text("Writes and runs tests", "Пишет и запускает тесты"), AgentConfig(leaf=True)),
    "explore": (
        Text("Finds things out, read-only", "Изучает проект, только чтение"),
        AgentConfig(leaf=True, hidden=True, permission=dict.fromkeys(EDITING_TOOLS, "deny")),
    ),
}
# The Go program's names for the same roles.
_OTHER_NAMES = {MAIN: ("build",), "developer": ("worker", "general"), "explore": ("plan",)}


@dataclass(frozen=True)
class Agent:
    name: str
    description: str
    prompt: str
    settings: AgentConfig
    origin: str
    aliases: tuple[str, ...] = ()
    read_only: bool = False
    only_tools: frozenset[str] | None = None
    """If set, it has these tools and no others."""
    resumable: bool = True
    """False if the owner cannot write to it after a turn that stopped short."""
    revision: str = ""
    """When it changes, the agent's threads get a new system prompt and tool list at their next turn."""
    created_ms: int = 0
    """Tells it from a deleted agent of the same name, whose threads it does not inherit."""


class Agents:
    def __init__(self, config: Config) -> None:
        self.sources: list[Callable[[], Iterable[Agent]]] = []
        """Further agents, asked for at each look-up. They cannot take a built-in or configured name."""
        self.chosen_in: Callable[[str], str] = lambda chat: ""
        """The agent that a chat talks to when its channel names none; empty for the default."""
        self.reload(config)

    def reload(self, config: Config) -> None:
        self.fixed: Mapping[str, Agent] = load_agents(config)
        self._language = config.language

    def all(self) -> list[Agent]:
        added = (agent for source in self.sources for agent in source())
        return [*self.fixed.values(), *(agent for agent in added if agent.name.lower() not in self.fixed)]

    def find(self, name: str) -> Agent | None:
        name, agents = name.strip().removeprefix("#").lower(), self.all()
        exact = (agent for agent in agents if agent.name.lower() == name)
        by_alias = (agent for agent in agents if name in map(str.lower, agent.aliases))
        return next(exact, None) or next(by_alias, None)

    def named(self, name: str) -> Agent:
        """The agent that the owner asked for, or an error that suggests another."""
        agent = self.find(name)
        if agent and not agent.settings.internal:
            return agent
        names = self._close_to(name) or [each.name for each in self.listed()]
        offered = ", ".join(inline_code(f"#{each}") for each in names)
        raise GatewayError(texts.NO_SUCH_AGENT(self._language, name=inline_code(f"#{name}"), agents=offered))

    def split_address(self, text: str) -> tuple[str, str]:
        """Split off a leading `#agent`. A pasted setting such as `#Port 22` is text."""
        name, rest = split_address(text)
        is_pasted = _SETTING.match(text) and not (self.find(name) or self._close_to(name))
        return ("", text) if is_pasted else (name, rest)

    def _close_to(self, name: str) -> list[str]:
        return get_close_matches(name.lower(), [each.name for each in self.listed()], n=1)

    def listed(self) -> list[Agent]:
        return [agent for agent in self.all() if not agent.settings.hidden and not agent.settings.internal]

    def delegates_of(self, caller: Agent) -> list[Agent]:
        if caller.settings.leaf:
            return []
        named = {found.name for name in caller.settings.subagent_types if (found := self.find(name))}
        return [
            agent
            for agent in self.all()
            if agent.name != caller.name
            and (agent.name in named if caller.settings.subagent_types else agent.settings.mode != "primary")
        ]


def split_address(text: str) -> tuple[str, str]:
    """`#qa run the tests` gives `("qa", "run the tests")`; with no address, the name is empty."""
    address = None if _CODE.match(text) else _ADDRESS.match(text)
    return (address[1], text[address.end() :]) if address else ("", text)


def load_agents(config: Config) -> dict[str, Agent]:
    """By lower-case name. A configured agent replaces the built-in one of its name."""
    agents = {}
    configured = {name.lower(): settings for name, settings in config.agents.items()}
    for name, settings in ({name: each[1] for name, each in _BUILT_IN.items()} | configured).items():
        if split_address(f"#{name}") != (name, ""):
            raise ConfigError(
                f'{config.path}: "agents.{name}" cannot be written as #name. Use letters, digits, - and _.'
            )
        built_in = _BUILT_IN[name][0](config.language) if name in _BUILT_IN else ""
        agents[name] = Agent(
            name=name,
            description=settings.description or built_in,
            prompt=_prompt(config, name, settings),
            settings=settings,
            origin="config" if name in configured else "builtin",
            aliases=_OTHER_NAMES.get(name, ()),
            read_only=settings.review,
        )
    return agents


def _prompt(config: Config, name: str, settings: AgentConfig) -> str:
    usual = ["system_prompt.txt"] if name == MAIN else [f"agents/{name}.txt", f"agents/{name}.md"]
    for path in [settings.prompt] if settings.prompt else [config.folder / each for each in usual]:
        written = read_owner_text(path) if path.is_file() else ""
        if keys := ", ".join(f'"{key}"' for key in front_matter_keys(written)):
            log.warning(
                _NO_FRONT_MATTER(config.language, path=path, keys=keys, name=name, config=config.path.name)
            )
        if text := without_front_matter(written).strip():
            return text
    if settings.prompt:
        problem = f'{config.path}: "agents.{name}.prompt": {settings.prompt} is missing or empty.'
        if name not in _BUILT_IN:
            raise ConfigError(f"{problem} Write the agent's prompt there, or correct the path.")
        log.warning(f"{problem} The built-in prompt is used.")
    if name in _BUILT_IN:
        return shipped_prompt(name)
    return f"{shipped_prompt(MAIN)}\nYour role: {settings.description or name}"


@cache
def shipped_prompt(name: str) -> str:
    return (files(__package__) / "prompts" / f"{name}.txt").read_text("utf-8").strip()


def own_instructions(system_prompt: str) -> str:
    """What the owner, the project or another agent's role has added, for a prompt that has its own beginning."""
    return system_prompt.removeprefix(shipped_prompt(MAIN)).strip()
