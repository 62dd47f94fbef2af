"""The forged agents, what each was granted, and the pins."""

import time
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count

from gateway.common.config import AgentConfig
from gateway.common.tool_names import BUILTIN_TOOLS, EDITING_TOOLS, SHELL
from gateway.orchestrator.agent.agents import Agent, Agents
from gateway.orchestrator.displays import one_line
from gateway.orchestrator.forge import texts
from gateway.orchestrator.forge.errors import ForgeError, NameTakenError, NotFoundError, StaleError
from gateway.orchestrator.forge.package import revision_of, slug
from gateway.orchestrator.forge.store import ForgeStore
from gateway.orchestrator.model.control_tokens import neutralise
from gateway.v1.forge_pb2 import AgentPackage, ForgedAgent, Pin

MORGAN = "agent-1"
MORGAN_ALIAS = "morgan"
CANDIDATE = "try-out"
"""The name under which a draft runs while it is tried out."""
MAX_AGENTS = 500
MAX_NOTE_CHARS = 500

# The web is not among them: with it, a stranger's prompt could read a file and send it away.
_READING_TOOLS = (
    "file_read",
    "file_list",
    "glob",
    "search_code",
    "search_notes",
    "calc",
    "time_get",
    "skill",
)
GRANTS = {
    "web": ("web_search", "web_fetch"),
    "files": (*EDITING_TOOLS, "send_file", "grant_access"),
    "shell": (SHELL,),
    "mcp": (),
}


def as_agent(name: str, package: AgentPackage, grants: Sequence[str] = (), *aliases: str) -> Agent:
    """A grant only withholds a denial, so the owner's own rules still decide what runs and what asks."""
    usable = {*_READING_TOOLS, *(tool for grant in grants for tool in GRANTS.get(grant, ()))}
    settings = AgentConfig(
        mode="primary",
        leaf=True,
        hidden=name == CANDIDATE,
        permission={tool: "deny" for tool in BUILTIN_TOOLS if tool not in usable},
        mcp_servers=None if "mcp" in grants else [],
    )
    return Agent(
        name=name,
        description=" — ".join(filter(None, [package.display_name, package.summary])),
        prompt=neutralise(package.system_prompt),
        settings=settings,
        origin="forge",
        aliases=aliases,
        read_only="files" not in grants,
        revision=" ".join([revision_of(package), *grants]),
    )


def now_iso() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _version_of(agent: ForgedAgent) -> str:
    return "-".join([str(agent.created_ms), agent.revision, *agent.grants])


class Library:
    def __init__(self, store: ForgeStore, agents: Agents) -> None:
        self._store = store
        self._others = agents
        self.forged: dict[str, ForgedAgent] = {}
        self._runnable: dict[str, Agent] = {}
        self.on_withdrawal: list[Callable[[str], object]] = []
        """Told of each agent that has lost a grant."""
        for agent in store.agents():
            self._remember(agent)

    def agents(self) -> Iterator[Agent]:
        return iter(self._runnable.values())

    def find(self, name: str) -> ForgedAgent | None:
        name = name.removeprefix("#").lower()
        named = (each for key, each in self.forged.items() if name in (key.lower(), each.short_name))
        return next(named, None)

    def get(self, agent_id: str) -> ForgedAgent:
        if agent_id not in self.forged:
            raise NotFoundError(texts.NO_SUCH_AGENT, name=agent_id[:100])
        return self.forged[agent_id]

    def earlier(self, agent_id: str) -> list[ForgedAgent.Earlier]:
        return [
            ForgedAgent.Earlier(
                revision=revision_of(package),
                replaced_ms=replaced_ms,
                excerpt=one_line(f"{package.display_name}: {package.system_prompt[:500]}", 120),
            )
            for replaced_ms, package in self._store.versions_before(self.get(agent_id))
        ]

    def earlier_package(self, agent_id: str, revision: str) -> AgentPackage:
        for _, package in self._store.versions_before(self.get(agent_id)):
            if revision_of(package) == revision:
                return package
        raise NotFoundError(texts.NO_SUCH_VERSION)

    def as_another(self, package: AgentPackage) -> AgentPackage:
        """With an id that no agent has, and a number after a name that one has."""
        ids = ((number, f"{package.agent_id[:75]}-{number}") for number in count(2))
        another = deepcopy(package)
        number, another.agent_id = next(
            each for each in ids if not (self.find(each[1]) or self.is_taken(each[1]))
        )
        if any(each.package.display_name == package.display_name for each in self.forged.values()):
            another.display_name = f"{package.display_name[:95]} {number}"
        return another

    def is_taken(self, agent_id: str) -> bool:
        """Whether the name is another agent's. A forged agent's own id is free for its next version."""
        fixed = (name for agent in self._others.fixed.values() for name in (agent.name, *agent.aliases))
        if agent_id.lower() in (MORGAN, MORGAN_ALIAS, CANDIDATE, *fixed):
            return True
        return agent_id not in self.forged and self.find(agent_id) is not None

    def check(self, package: AgentPackage) -> None:
        if self.is_taken(package.agent_id):
            raise NameTakenError(texts.NAME_TAKEN, name=package.agent_id)
        if package.agent_id not in self.forged and len(self.forged) >= MAX_AGENTS:
            raise ForgeError(texts.TOO_MANY_AGENTS, count=MAX_AGENTS)

    def expect(self, agent_id: str, version: str | None) -> None:
        """Refuse a write by a caller that saw another version. An empty one stands for no agent."""
        agent = self.forged.get(agent_id)
        if not agent and version:
            raise StaleError(texts.DELETED_ELSEWHERE)
        if agent and version not in (None, agent.version):
            raise StaleError(texts.CHANGED_ELSEWHERE, name=agent.package.display_name)

    def grants_lost_to(self, package: AgentPackage) -> list[str]:
        """Grants were given to a prompt that the owner could read; a package that brings another has none."""
        old = self.forged.get(package.agent_id, ForgedAgent())
        return [] if old.package.system_prompt == package.system_prompt else list(old.grants)

    def register(self, package: AgentPackage, *, owners_edit: bool = False) -> ForgedAgent:
        self.check(package)
        old = self.forged.get(package.agent_id) or ForgedAgent(created_ms=time.time_ns() // 1_000_000)
        is_named_alike = old.package.display_name == package.display_name
        agent = ForgedAgent(
            package=package,
            short_name=old.short_name if is_named_alike else self._short_name(package, old.short_name),
            grants=old.grants if owners_edit or not self.grants_lost_to(package) else [],
            revision=revision_of(package),
            created_ms=old.created_ms,
        )
        if old.revision not in ("", agent.revision):
            self._store.keep_version(old)
        if _version_of(agent) != old.version:
            self._save(agent)
        return self.forged[package.agent_id]

    def grant(self, agent_id: str, grants: Sequence[str]) -> None:
        if not set(grants) <= GRANTS.keys():
            raise ForgeError(texts.NO_SUCH_GRANT, grants=", ".join(GRANTS))
        agent = deepcopy(self.get(agent_id))
        agent.grants[:] = [grant for grant in GRANTS if grant in grants]
        self._save(agent)

    def delete(self, agent_id: str) -> None:
        self.get(agent_id)
        self._store.delete_agent(agent_id)
        del self.forged[agent_id], self._runnable[agent_id]

    def pin(self, package: AgentPackage, note: str, found_pinned_at: str = "") -> None:
        if len(note) > MAX_NOTE_CHARS:
            raise ForgeError(texts.NOTE_TOO_LONG, count=MAX_NOTE_CHARS)
        pin = Pin(agent_id=package.agent_id, note=note.strip(), pinned_at=found_pinned_at[:100] or now_iso())
        if found_pinned_at and self._store.has_had(pin):
            return
        if not (found_pinned_at and package.agent_id in self.forged):
            self.register(package)
        self._store.save_pin(pin)

    def _short_name(self, package: AgentPackage, own: str) -> str:
        whole = slug(package.display_name)
        first = whole.partition("-")[0]
        if not first[:1].isalpha():
            return package.agent_id.lower()

        def names() -> Iterator[str]:
            yield from (first, whole) if len(first) > 3 else (whole,)
            yield from (f"{first}{number}" for number in count(2))

        return next(
            name for name in names() if name == own or not (self.is_taken(name) or name in self.forged)
        )

    def _save(self, agent: ForgedAgent) -> None:
        old = self.forged.get(agent.package.agent_id, agent)
        self._store.save_agent(agent)
        self._remember(agent)
        for tell in self.on_withdrawal if set(old.grants) - set(agent.grants) else ():
            tell(agent.package.agent_id)

    def _remember(self, agent: ForgedAgent) -> None:
        agent_id = agent.package.agent_id
        agent.version = _version_of(agent)
        self.forged[agent_id] = agent
        runnable = as_agent(agent_id, agent.package, agent.grants, agent.short_name)
        self._runnable[agent_id] = replace(runnable, created_ms=agent.created_ms)
