"""The Forge gRPC service: unpack, call, pack."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import grpc

from gateway.orchestrator.forge import texts
from gateway.orchestrator.forge.errors import ForgeError, NotFoundError
from gateway.orchestrator.forge.package import read_package, share
from gateway.orchestrator.forge.parts import Forge
from gateway.orchestrator.sign_in.texts import STALE_CODE
from gateway.v1 import forge_pb2 as pb
from gateway.v1 import forge_pb2_grpc

Context = grpc.aio.ServicerContext[Any, Any]


def _version(
    request: pb.RegisterAgentRequest | pb.AgentRequest | pb.GrantToolsRequest | pb.PinAgentRequest,
) -> str | None:
    return request.version if request.HasField("version") else None


class ForgeServicer(forge_pb2_grpc.ForgeServicer):
    def __init__(self, forge: Forge, redeem: Callable[[str], bool]) -> None:
        self._redeem = redeem
        self._forge = forge

    @asynccontextmanager
    async def _refusals(self, context: Context) -> AsyncIterator[None]:
        try:
            yield
        except ForgeError as error:
            await context.abort(error.code, error.say(self._forge.settings.config.language))

    def _library(self) -> pb.Library:
        library = pb.Library(agents=self._forge.library.forged.values(), pins=self._forge.store.pins())
        for agent in library.agents:
            agent.package.system_prompt = ""
        return library

    async def _draft(self, draft_id: str) -> pb.Draft:
        draft = self._forge.drafts.get(draft_id)
        draft.trying = self._forge.try_outs.is_running(draft.id)
        draft.warnings.extend(await self._forge.drafts.size_warnings(draft.package))
        return draft

    async def GetLibrary(self, request: pb.GetLibraryRequest, context: Context) -> pb.Library:
        return self._library()

    async def GetAgent(self, request: pb.AgentRequest, context: Context) -> pb.ForgedAgent:
        async with self._refusals(context):
            library = self._forge.library
            agent = pb.ForgedAgent(earlier=library.earlier(request.agent_id))
            agent.MergeFrom(library.get(request.agent_id))
            if request.revision:
                agent.package.CopyFrom(library.earlier_package(request.agent_id, request.revision))
                agent.revision = request.revision
            return agent

    async def RegisterAgent(
        self, request: pb.RegisterAgentRequest, context: Context
    ) -> pb.RegisterAgentResponse:
        async with self._refusals(context):
            package, created_at, ignored = read_package(request.source)
            lost = self._forge.cards.lost_grants(package, texts.GRANTS_LOST)
            token = await self._forge.webhooks.register(package, created_at, _version(request))
        warnings = [*lost, *await self._forge.drafts.size_warnings(package)]
        if ignored:
            warnings.append(self._forge.settings.say(texts.POWERS_IGNORED, keys=", ".join(ignored)))
        return pb.RegisterAgentResponse(agent_id=package.agent_id, prompt_token=token, warnings=warnings)

    async def DeleteAgent(self, request: pb.AgentRequest, context: Context) -> pb.Library:
        async with self._refusals(context):
            self._forge.library.expect(request.agent_id, _version(request))
            await asyncio.shield(self._forge.withdrawals.delete(request.agent_id))
        return self._library()

    async def GrantTools(self, request: pb.GrantToolsRequest, context: Context) -> pb.Library:
        async with self._refusals(context):
            self._forge.library.expect(request.agent_id, _version(request))
            self._forge.library.grant(request.agent_id, request.grants)
        return self._library()

    async def PinAgent(self, request: pb.PinAgentRequest, context: Context) -> pb.Library:
        async with self._refusals(context):
            package = read_package(request.source).package
            self._forge.library.expect(package.agent_id, _version(request))
            self._forge.library.pin(package, request.note, request.found_pinned_at)
        return self._library()

    async def UnpinAgent(self, request: pb.AgentRequest, context: Context) -> pb.Library:
        self._forge.store.delete_pin(request.agent_id)
        return self._library()

    async def OrderPins(self, request: pb.OrderPinsRequest, context: Context) -> pb.Library:
        self._forge.store.order_pins(request.agent_ids)
        return self._library()

    async def OpenDraft(self, request: pb.OpenDraftRequest, context: Context) -> pb.Draft:
        async with self._refusals(context):
            package, _, ignored = read_package(request.source)
            self._forge.library.check(package)
            draft = self._forge.drafts.open(package, proposed=request.proposed, ignored=ignored)
            return await self._draft(draft.id)

    async def GetDraft(self, request: pb.DraftRequest, context: Context) -> pb.Draft:
        async with self._refusals(context):
            return await self._draft(request.draft_id)

    async def EditDraft(self, request: pb.EditDraftRequest, context: Context) -> pb.Draft:
        async with self._refusals(context):
            revision = request.revision if request.HasField("revision") else None
            package = read_package(request.source).package
            edited = await self._forge.edit(request.draft_id, package, revision, keep_both=request.keep_both)
            return await self._draft(edited.id)

    async def TryDraft(self, request: pb.TryDraftRequest, context: Context) -> pb.Draft:
        async with self._refusals(context):
            draft = self._forge.drafts.get(request.draft_id)
            if request.like and not draft.trials:
                draft.trials.extend(self._forge.drafts.get(request.like).trials)
            await (self._forge.try_outs.stop(draft.id) if request.stop else self._forge.try_outs.start(draft))
            return await self._draft(draft.id)

    async def WatchDraft(self, request: pb.DraftRequest, context: Context) -> AsyncIterator[pb.Draft]:
        async with self._refusals(context):
            async for _ in self._forge.try_outs.changes(request.draft_id):
                yield await self._draft(request.draft_id)

    async def ShareDraft(self, request: pb.DraftRequest, context: Context) -> pb.SharedPackage:
        async with self._refusals(context):
            return share(self._forge.drafts.get(request.draft_id).package)

    async def RedeemLoginCode(
        self, request: pb.RedeemLoginCodeRequest, context: Context
    ) -> pb.RedeemLoginCodeResponse:
        async with self._refusals(context):
            if not self._redeem(request.code):
                raise NotFoundError(STALE_CODE)
        return pb.RedeemLoginCodeResponse()
