"""Agents, pins and drafts: each route is one call to the orchestrator's Forge service."""

import asyncio
import json
from collections.abc import AsyncIterator
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from gateway.v1 import forge_pb2 as pb
from gateway.v1.orchestrator_pb2 import ListAgentsRequest
from gateway.web import texts
from gateway.web.backend import backend_of, call
from gateway.web.bodies import Body, read_bytes, read_json
from gateway.web.frames import Frame, plain
from gateway.web.markdown import render
from gateway.web.stream import event_stream


class _Grants(Body):
    grants: list[str]


class _Pinning(Body):
    package: dict[str, Any]
    note: str = ""
    found_pinned_at: str = ""


class _Order(Body):
    agent_ids: list[str]


def _draft(draft: pb.Draft) -> Frame:
    frame = plain(draft)
    for trial in frame["trials"]:
        trial["body"] = render(trial["answer"])
    return frame


def _version(request: Request) -> str | None:
    """Of the agent as the caller saw it. A write that names none is never refused as stale."""
    return request.query_params.get("version")


def _named(request: Request) -> pb.AgentRequest:
    revision = request.query_params.get("revision", "")
    return pb.AgentRequest(agent_id=request.path_params["id"], version=_version(request), revision=revision)


async def state(request: Request) -> Response:
    backend = backend_of(request)
    agents, library = await asyncio.gather(
        call(backend.orchestrator.ListAgents, ListAgentsRequest()),
        call(backend.forge.GetLibrary, pb.GetLibraryRequest()),
    )
    mcp = bool(backend.service.config.mcp_servers)
    return JSONResponse({"agents": plain(agents)["agents"], "library": plain(library), "mcp": mcp})


async def model(request: Request) -> Response:
    status = await backend_of(request).status()
    return JSONResponse({"ready": status.model_ready, "vision": status.vision})


async def zone(request: Request) -> Response:
    backend = backend_of(request)
    name, own = (await backend.status()).timezone, backend.service.config.zone
    # The server's own zone may have no name that it could be looked up by.
    offset = datetime.now(own if name == str(own) else ZoneInfo(name)).utcoffset() or timedelta()
    return JSONResponse({"name": name, "minutesEast": offset // timedelta(minutes=1)})


async def create(request: Request) -> Response:
    backend = backend_of(request)
    registering = pb.RegisterAgentRequest(source=await read_bytes(request), version=_version(request))
    done = await call(backend.forge.RegisterAgent, registering)
    message = ". ".join([texts.REGISTERED(backend.language), *done.warnings])
    return JSONResponse(
        {"success": True, "agentId": done.agent_id, "promptToken": done.prompt_token, "message": message}
    )


async def read(request: Request) -> Response:
    return JSONResponse(plain(await call(backend_of(request).forge.GetAgent, _named(request))))


async def delete(request: Request) -> Response:
    backend = backend_of(request)
    library = await call(backend.forge.DeleteAgent, _named(request))
    backend.sessions.forget(request.path_params["id"])
    return JSONResponse(plain(library))


async def grant(request: Request) -> Response:
    grants = (await read_json(request, _Grants)).grants
    granting = pb.GrantToolsRequest(
        agent_id=request.path_params["id"], grants=grants, version=_version(request)
    )
    return JSONResponse(plain(await call(backend_of(request).forge.GrantTools, granting)))


async def pin(request: Request) -> Response:
    body = await read_json(request, _Pinning)
    source = json.dumps(body.package, ensure_ascii=False).encode()
    pinning = pb.PinAgentRequest(
        source=source, note=body.note, found_pinned_at=body.found_pinned_at, version=_version(request)
    )
    return JSONResponse(plain(await call(backend_of(request).forge.PinAgent, pinning)))


async def unpin(request: Request) -> Response:
    return JSONResponse(plain(await call(backend_of(request).forge.UnpinAgent, _named(request))))


async def order_pins(request: Request) -> Response:
    order = pb.OrderPinsRequest(agent_ids=(await read_json(request, _Order)).agent_ids)
    return JSONResponse(plain(await call(backend_of(request).forge.OrderPins, order)))


async def open_draft(request: Request) -> Response:
    opening = pb.OpenDraftRequest(
        source=await read_bytes(request), proposed="proposed" in request.query_params
    )
    return JSONResponse(_draft(await call(backend_of(request).forge.OpenDraft, opening)))


async def read_draft(request: Request) -> Response:
    named = pb.DraftRequest(draft_id=request.path_params["id"])
    return JSONResponse(_draft(await call(backend_of(request).forge.GetDraft, named)))


async def edit_draft(request: Request) -> Response:
    edit = pb.EditDraftRequest(
        draft_id=request.path_params["id"],
        source=await read_bytes(request),
        revision=request.query_params.get("revision"),
        keep_both="keepBoth" in request.query_params,
    )
    return JSONResponse(_draft(await call(backend_of(request).forge.EditDraft, edit)))


async def try_draft(request: Request) -> Response:
    trying = pb.TryDraftRequest(
        draft_id=request.path_params["id"],
        stop=request.method == "DELETE",
        like=request.query_params.get("like", ""),
    )
    return JSONResponse(_draft(await call(backend_of(request).forge.TryDraft, trying)))


async def watch_draft(request: Request) -> Response:
    async def frames() -> AsyncIterator[Frame]:
        drafts = backend_of(request).forge.WatchDraft(pb.DraftRequest(draft_id=request.path_params["id"]))
        try:
            async for draft in drafts:
                yield _draft(draft)
        finally:
            drafts.cancel()

    return event_stream(frames())


async def share_draft(request: Request) -> Response:
    named = pb.DraftRequest(draft_id=request.path_params["id"])
    shared = await call(backend_of(request).forge.ShareDraft, named)
    return JSONResponse(
        {"fileName": shared.file_name, "file": shared.file.decode(), "linkFragment": shared.link_fragment}
    )
