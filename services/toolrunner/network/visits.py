"""Decides which hosts a call may reach, asks the owner about the rest, and keeps what the model must be told."""

import asyncio
import hashlib
import json
import ssl
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from gateway.common.hosts import LOCALHOST, Host, hosts_among, parse_host
from gateway.common.language import Text
from gateway.common.rules import REACH_HOST, sets_action
from gateway.common.secrets import load_secrets
from gateway.common.tool_names import SHELL
from gateway.toolrunner.base.output import CHANGES_LINE_BYTES, keep_ends
from gateway.toolrunner.base.tool import Context, Question, merge_questions
from gateway.toolrunner.network import line
from gateway.toolrunner.network.addresses import is_local, is_public
from gateway.toolrunner.network.known import KnownHosts
from gateway.toolrunner.network.ports import machine_listeners
from gateway.toolrunner.network.route import RefusedError, Route, find_route
from gateway.v1.toolrunner_pb2 import ACTION_ALLOW, ApprovalRequest, Rule, ToolResult

if TYPE_CHECKING:
    from gateway.toolrunner.network.authority import Authority

INTERNET = Host("*")
ADB_SERVER, EMULATOR_PORTS = Host(LOCALHOST, 5037), range(5554, 5586)
MAX_NEW_HOSTS = 10
"""For one call. Past it the rest are refused, so that a crawler cannot bury the owner in questions."""

_NEW_HOST = Text(
    "connects to {host}, which is not on your list", "подключается к {host}: его нет в вашем списке"
)
_OWN_PORT = Text(
    "connects to {host}, a service on this machine", "подключается к {host}: это служба на этой машине"
)
_LEADS_HOME = Text(
    "connects to {name}, which leads to the private address {host}",
    "подключается к {name}, а это частный адрес {host}",
)
_BUNDLE_IN_SANDBOX = "/run/gateway-ca.pem"
_BUNDLE_VARIABLES = (
    *("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO"),
    "NODE_EXTRA_CA_CERTS",
)

Entrance = Callable[[str, int], AbstractContextManager[int] | None]
"""If a chat has a server on a port: keeps a port of this machine leading to it."""


class Network:
    def __init__(
        self,
        folder: Path,
        environment: Callable[[], Awaitable[Mapping[str, str]]],
        entrance: Entrance = lambda chat, port: None,
    ) -> None:
        self.entrance = entrance
        self.known = KnownHosts(folder / "known-hosts.json")
        self.environment = environment
        self.bundle = folder / "ca.pem"
        self.in_foreground: list[Visit] = []
        self.untold: defaultdict[str, dict[str, None]] = defaultdict(dict)
        """By chat: what happened to background processes, for its next command's result."""
        self.always: dict[str, set[Host]] = {}
        """By chat: what Always had allowed by its latest command."""
        self.unused: defaultdict[str, set[Host]] = defaultdict(set)
        """By chat: hosts that the owner allowed after the command had given up. The next one gets them."""
        self._authority: Authority | None = None

    async def visit(self, context: Context, subject: str) -> "Visit":
        return Visit(self, context, subject, await self.environment())

    async def agent_at_work(self, context: Context) -> AbstractContextManager[None]:
        return self.known.agent_at_work(context.allowed_dirs, await self.environment())

    def forget(self, chat: str) -> None:
        for by_chat in (self.untold, self.always, self.unused):
            by_chat.pop(chat, None)

    def authority(self, env: Mapping[str, str]) -> "Authority":
        if not self._authority:
            from gateway.toolrunner.network.authority import Authority

            self._authority = Authority(self.bundle, env)
        return self._authority


class Visit:
    """One call's way to the network. What the call leaves running keeps it."""

    def __init__(self, network: Network, context: Context, subject: str, env: Mapping[str, str]) -> None:
        self._network, self._context, self._subject, self._env = network, context, subject, env
        self.midway = context.midway
        self.secrets = load_secrets(context.config)
        self.opened: set[Host] = set()
        """Hosts for this call alone."""
        self.was_wanted = False
        """A contained call has tried to connect."""
        self._answers: dict[Host, asyncio.Future[bool | None]] = {}
        self._too_late: list[Host] = []
        self._has_returned = False
        self._notes: dict[str, None] = {}

    def for_command(self, programs: Collection[str], *, is_approved: bool) -> None:
        """Open what the owner agreed to with the line itself. `is_approved` is by a button or by a rule."""
        skips = self._context.config.skip_shell_permission_without_paths
        if is_approved or skips:
            self.opened |= line.named_hosts(self._subject, self._context.workdir)
        if skips:
            self.opened.add(INTERNET)
        # By default any script could be named adb, and adb's server connects wherever it is told to.
        has_rules = is_approved or skips or sets_action(self._context.policy.own.rules, SHELL)
        if has_rules and {"adb", "emulator"} & {*programs}:
            self.opened |= {ADB_SERVER, *(Host(LOCALHOST, port) for port in EMULATOR_PORTS)}

    async def question_ahead(self) -> Question | None:
        """For a watch or a check, which nobody answers once it runs: about the URLs that its line names."""
        if not (self._context.routine or self._context.is_check):
            return None
        urls = sorted(line.hosts_of_urls(self._subject))
        ports = {each.port for each in machine_listeners()} if urls else set()
        outside = [
            host for host in urls if host.name != LOCALHOST or host.port in ports or self._context.routine
        ]
        questions = [question for host in outside if (question := await self.question(host))]
        return merge_questions(questions, self._context) if questions else None

    @property
    def dialled(self) -> set[Host]:
        return line.bare_addresses(self._subject)

    @property
    def variables(self) -> dict[str, str]:
        trust = dict.fromkeys(_BUNDLE_VARIABLES, _BUNDLE_IN_SANDBOX) if self.secrets else {}
        return trust | {secret.name: secret.stand_in for secret in self.secrets}

    @property
    def mounts(self) -> list[str]:
        if not self.secrets:
            return []
        self._network.authority(self._env)
        return ["--ro-bind", str(self._network.bundle), _BUNDLE_IN_SANDBOX]

    def own_server(self, host: Host) -> AbstractContextManager[int] | None:
        return self._network.entrance(self._context.chat, host.port) if host.name == LOCALHOST else None

    def posing_as(self, host: Host) -> ssl.SSLContext:
        return self._network.authority(self._env).posing_as(host.name)

    def at_work(self) -> AbstractContextManager[None]:
        return self._network.known.agent_at_work(self._context.allowed_dirs, self._env)

    async def question(self, host: Host) -> Question | None:
        """What reaching the host would ask. No name is looked up before that, since a name can carry data."""
        if self._is_allowed(host) or await self._is_owners(host):
            return None
        return self._question(host, _OWN_PORT if host.name == LOCALHOST else _NEW_HOST)

    async def may_ssh(self, host: Host, *, is_git: bool) -> bool:
        """A git remote is known for git alone: a login there asks."""
        try:
            self._refuse_if_contained()
            if not (self._is_allowed(host) or (is_git and await self._is_owners(host))):
                await self._ask(self._question(host, _NEW_HOST))
        except RefusedError as error:
            self.tell(str(error))
            return False
        return True

    async def route(self, host: Host, *, is_plain: bool = False) -> Route:
        self._refuse_if_contained()
        if question := await self.question(host):
            await self._ask(question)
        route = await find_route(host, self._env, is_plain=is_plain)
        private = next((address for address in route.addresses if not is_public(address)), None)
        if private and not is_local(host.name) and not await self._is_owners(host):
            real = parse_host(str(Host(private, host.port)))
            if await self.question(real):
                await self._ask(self._question(real, _LEADS_HOME, name=host.name))
            return Route(host, [private])
        return route

    def tell(self, note: str) -> None:
        notes = self._network.untold[self._context.chat] if self._has_returned else self._notes
        if len(notes) < MAX_NEW_HOSTS:
            notes[f"In the background: {note}" if self._has_returned else note] = None

    async def attend(self, run: Callable[[], Awaitable[ToolResult]]) -> ToolResult:
        """Run a command's call. It ends only once its questions are answered."""
        network, chat = self._network, self._context.chat
        if not self._context.routine:
            self.opened |= network.unused.pop(chat, set())
        if not self._context.policy.unattended:
            network.always[chat] = self._always
        network.in_foreground.append(self)
        try:
            result = await run()
            if not result.background_started:
                self._too_late = [host for host, answer in self._answers.items() if not answer.done()]
            await self.midway.settled()
            for host in self._too_late:
                if self._answers[host].result():
                    network.unused[chat].add(host)
                    self.tell(f"The user allowed {host} only after the command had ended. Run it again.")
                else:
                    self.tell(self._refusal(host))
        finally:
            network.in_foreground.remove(self)
            self._has_returned = True
        return self.with_notes(result)

    def with_notes(self, result: ToolResult) -> ToolResult:
        """Adds what happened to connections, and makes room for it."""
        untold = {} if self._context.routine else self._network.untold.pop(self._context.chat, {})
        if notes := [f"[{note}]" for note in self._notes | untold]:
            room = self._context.cap.less(len("\n".join(notes).encode()) + CHANGES_LINE_BYTES, len(notes) + 1)
            result.content = "\n".join(filter(None, [keep_ends(result.content, room, ""), *notes]))
        self._notes.clear()
        return result

    def _refuse_if_contained(self) -> None:
        if self._context.policy.contained:
            self.was_wanted = True
            raise RefusedError("An attempt has no network.")

    def _is_allowed(self, host: Host) -> bool:
        """What lives on in the background follows the chat's list as it is now."""
        always = (
            self._network.always.get(self._context.chat, self._always) if self._has_returned else self._always
        )
        listed = [*always, *self.opened, *self._configured]
        return _covers(
            [each for each in listed if each.name != INTERNET.name or not is_local(host.name)], host
        )

    @cached_property
    def _always(self) -> set[Host]:
        rules = self._context.policy.always
        return hosts_among(
            rule.pattern for rule in rules if rule.tool in (REACH_HOST, "web_fetch") and rule.pattern
        )

    @cached_property
    def _configured(self) -> list[Host]:
        of_secrets = (host for secret in self.secrets for host in secret.hosts)
        return [*map(parse_host, self._context.config.network.allow), *of_secrets]

    async def _is_owners(self, host: Host) -> bool:
        """Whether the owner's own files name it, so that it may also lead to a private address."""
        known = self._network.known
        named = [each for each in self._configured if not each.is_wildcard]
        if _covers([*named, *known.listed(self._context.allowed_dirs, self._env)], host):
            return True
        return not is_local(host.name) and _covers(await known.built_in(self._env), host)

    def _question(self, host: Host, reason: Text, name: str = "") -> Question:
        shown = Host(host.name) if host.port in (80, 443) and not is_local(host.name) else host
        rule = Rule(tool=REACH_HOST, pattern=str(shown), action=ACTION_ALLOW)
        return Question(reason(self._context.config.language, host=shown, name=name), [rule])

    async def _ask(self, question: Question) -> None:
        """A background process asks through whichever command of its chat is running."""
        running = [each for each in self._network.in_foreground if each._context.chat == self._context.chat]
        asker = next((each for each in running if self._has_returned and each.midway.can_ask), self)
        shown = question.always_rules[0].pattern
        host = parse_host(shown)
        if host not in asker._answers and len(asker._answers) < MAX_NEW_HOSTS:
            bound = json.dumps([self._subject, str(self._context.workdir), shown])
            request = ApprovalRequest(
                fingerprint=hashlib.sha256(bound.encode()).hexdigest(),
                subject=self._subject,
                reason=question.reason,
                always_rules=question.always_rules,
                hosts=[shown],
            )
            asker._answers[host] = asker.midway.ask(request)
        is_allowed = await asyncio.shield(asker._answers[host]) if host in asker._answers else None
        if not is_allowed:
            raise RefusedError(asker._refusal(host))
        self.opened.add(host)
        if asker is self and host in self._too_late:  # The next try sends the request, so this one must not.
            raise ConnectionAbortedError

    def _refusal(self, host: Host) -> str:
        if host in self._answers and self._answers[host].result() is False:
            return f"The connection to {host} was not allowed. Do not work round it."
        return f"The connection to {host} was refused: it is not in network.allow, and nobody could be asked."


def _covers(listed: Iterable[Host], host: Host) -> bool:
    return any(each.covers(host) for each in listed)
