"""Morgan, who interviews the owner and designs an agent."""

import json
from collections.abc import AsyncIterator
from dataclasses import replace
from importlib.resources import files
from itertools import dropwhile
from typing import Any

from pydantic import Field

from gateway.common.config import AgentConfig
from gateway.common.errors import GatewayError
from gateway.common.tool_schema import ToolParams
from gateway.orchestrator.agent.agents import Agent
from gateway.orchestrator.agent.replies import Replies
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.agent.tool import LocalCall, LocalTool, ok
from gateway.orchestrator.forge import texts
from gateway.orchestrator.forge.design.cards import Cards, name_of
from gateway.orchestrator.forge.design.instructions import with_wishes, without_run_on
from gateway.orchestrator.forge.design.owner_words import said_since_last_call, unanswered
from gateway.orchestrator.forge.errors import ForgeError
from gateway.orchestrator.forge.library import MORGAN, MORGAN_ALIAS, Library
from gateway.orchestrator.forge.package import TOOL_NAME, parse_package
from gateway.orchestrator.model.constrained import constrained_options, list_schema, read_object, text_schema
from gateway.orchestrator.model.control_tokens import neutralise, restore
from gateway.orchestrator.model.errors import ContextOverflowError
from gateway.orchestrator.model.repair import new_call
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.wire import encode
from gateway.v1.events_pb2 import Event, MessageReceived, ModelReplied, ToolCall
from gateway.v1.forge_pb2 import AgentPackage
from gateway.v1.toolrunner_pb2 import ToolResult

DESIGN_NOW = "forge-design:"
"""Starts the request id of a message that must be answered with a package. The id to keep may follow."""

_SHOWN = "The owner now sees the agent's card."
_WRITE_IT = (
    "[Write the agent's package now, as JSON, in the owner's language. The instructions speak to the new agent "
    '("You are ...") and give its role, the steps it follows, the form of its answers and its limits.]'
)
_ICONS = "🤖🔬📚💻🧪📝🌍🎓🍳💰📊🧭🎨🎵🏠🌱💪🔒📰💬"
_MAX_PACKAGE_TOKENS = 2000
# Only the last field is unbounded, so a reply that is cut off still makes a package.
_PACKAGE_SCHEMA = {
    "displayName": text_schema(3, 40),
    "summary": text_schema(10, 200),
    "tags": list_schema(text_schema(2, 24), 1, 4),
    "recommendedIcon": {"type": "string", "enum": list(_ICONS)},
    "whenToUse": text_schema(10, 200),
    "instructions": {"type": "string"},
}


class PackageParams(ToolParams, extra="allow", frozen=True):
    """What the model is offered. `parse_package` is the judge, and also takes a whole payload."""

    displayName: str = Field(description="Two or three words.")
    summary: str = Field(description="One sentence.")
    tags: list[str]
    # Asked for a `systemPrompt`, a small model writes a question that a user might put.
    instructions: str = Field(description='The new agent\'s full instructions, starting "You are".')
    recommendedIcon: str = Field(description="One emoji.")
    whenToUse: str


def _refining(run: AgentRun) -> list[MessageReceived]:
    """An order to refine, and what followed it. It holds the agent; earlier talk may be of another one."""

    def is_earlier(message: MessageReceived) -> bool:
        return not message.request_id.startswith(DESIGN_NOW) or message.request_id == DESIGN_NOW

    return list(dropwhile(is_earlier, unanswered(run)))


class Morgan:
    def __init__(self, settings: Settings, replies: Replies, library: Library, cards: Cards) -> None:
        self._settings = settings
        self._replies = replies
        self._library = library
        self._cards = cards
        self._agent = Agent(
            name=MORGAN,
            description="",
            prompt=(files(__package__) / "morgan.txt").read_text("utf-8").strip(),
            settings=AgentConfig(mode="primary", leaf=True, permission={TOOL_NAME: "allow"}),
            origin="builtin",
            aliases=(MORGAN_ALIAS,),
            only_tools=frozenset([TOOL_NAME]),
        )
        self.tool = LocalTool(
            TOOL_NAME,
            "Create the agent that the owner described.",
            PackageParams,
            self._propose,
            is_available=lambda run: run.agent.name == MORGAN,
        )

    def agents(self) -> list[Agent]:
        return [replace(self._agent, description=self._settings.say(texts.ABOUT_MORGAN))]

    def package_from(self, arguments: object) -> AgentPackage:
        package = parse_package(arguments, make_id=True).package
        while self._library.is_taken(package.agent_id):
            package.agent_id = f"custom-{package.agent_id}"[:70]
        if package.recommended_icon.isascii():  # Small models write a word or a file name.
            package.recommended_icon = ""
        return package

    async def _propose(self, call: LocalCall, params: PackageParams) -> ToolResult:
        call.effects.append(self._cards.proposal(self.package_from(params.model_dump())))
        return ok(_SHOWN)

    async def reply(self, run: AgentRun) -> AsyncIterator[Event]:
        *_, asked, last = (None, *run.thread.entries)
        if asked and last.role == "tool" and last.message["content"] == _SHOWN:
            # Asking the model for a closing remark would cost a step, and small ones only repeat the call.
            package = self.package_from(json.loads(asked.message["tool_calls"][-1]["function"]["arguments"]))
            yield Event(
                model_replied=ModelReplied(content=self._settings.say(texts.DESIGNED, name=name_of(package)))
            )
            return
        orders = [each.request_id for each in unanswered(run) if each.request_id.startswith(DESIGN_NOW)]
        if not orders:
            async for event in self._replies.ask(run):
                is_reply = event.HasField("model_replied")
                if not is_reply or self._mend(run, event.model_replied):
                    yield event
                    if is_reply:
                        return
        async for event in (await self._replies.compactor(run)).make_room():
            yield event
        yield Event(model_replied=await self._design(run, "".join(orders[:1]).removeprefix(DESIGN_NOW)))

    def _mend(self, run: AgentRun, reply: ModelReplied) -> bool:
        """Leave one well-formed call in a reply that tried to make one. False if that cannot be done."""
        calls = [call for call in reply.tool_calls if call.name == TOOL_NAME]
        if not calls:
            return not reply.fault.endswith("_call")
        try:
            call = self._call(run, json.loads(restore(calls[0].arguments_json)))
        except ForgeError:
            return False
        del reply.tool_calls[:]
        reply.tool_calls.append(call)
        return True

    async def _design(self, run: AgentRun, agent_id: str) -> ModelReplied:
        """Has the package written under a schema."""
        run.stream(restart=True)
        request = await self._replies.request(run)
        told = [neutralise(part) for each in _refining(run) for part in (each.quoted, each.text) if part]
        # Unless refining, it is the thread's own request with one more message, which the prompt cache serves.
        earlier = request.messages[:1] if told else request.messages
        request.messages = [*earlier, encode({"role": "user", "content": "\n\n".join([*told, _WRITE_IT])})]
        max_tokens = min(self._settings.config.max_tokens or _MAX_PACKAGE_TOKENS, _MAX_PACKAGE_TOKENS)
        request.options |= constrained_options(_PACKAGE_SCHEMA, max_tokens)
        try:
            raw = await self._replies.requests.complete(run, request, activity=texts.DESIGNING)
            written = read_object(raw.content)
            instructions = str(written.get("instructions", "")).strip()
            if raw.finish == "length":
                instructions = without_run_on(instructions)
            if not instructions and (name := written.get("displayName")):
                instructions = self._settings.say(texts.YOU_ARE, name=name)
            call = self._call(run, written | {"instructions": instructions, "agentId": agent_id})
        except (ForgeError, ContextOverflowError):
            raise GatewayError(self._settings.say(texts.NO_PACKAGE)) from None
        return ModelReplied(tool_calls=[call], usage=raw.usage)

    def _call(self, run: AgentRun, written: dict[str, Any]) -> ToolCall:
        """A well-formed call, from whatever the model wrote."""
        package = self.package_from(written)
        instructions = package.system_prompt
        if "instructions" in written:  # Else it is a finished payload, such as one that the owner pasted.
            said = [each.text for each in _refining(run)] or said_since_last_call(run)
            instructions = with_wishes(instructions, said, self._settings.config.language)
        arguments = {
            "displayName": package.display_name,
            "summary": package.summary,
            "tags": list(package.tags),
            "instructions": instructions,
            "recommendedIcon": package.recommended_icon,
            "whenToUse": package.when_to_use,
            "agentId": package.agent_id,
        }
        return new_call(TOOL_NAME, arguments)
