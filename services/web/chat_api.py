"""`POST /api/chat`, and the sessions that the page opens."""

import base64
import re
import uuid
from collections.abc import AsyncIterator, Iterable
from typing import Annotated, Literal

from pydantic import Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from gateway.v1.alerts_pb2 import SetHomeRequest
from gateway.v1.events_pb2 import File
from gateway.v1.orchestrator_pb2 import ListAgentsRequest, ListWaitingChatsRequest, SubmitRequest
from gateway.web import texts
from gateway.web.answer import wait_for_answer
from gateway.web.backend import Backend, backend_of, call, chat_of
from gateway.web.bodies import MEGABYTE, AgentId, Body, RefusedError, SessionId, read_json, read_query
from gateway.web.files_api import FileId, store_file
from gateway.web.markdown import render
from gateway.web.resumed import resumed_frames
from gateway.web.sessions import Note, agent_key

MAX_CHAT_BYTES = 32 * MEGABYTE
MAX_ATTACHMENTS = 20
_PAGE_OF_EVENTS = 600
_MAX_QUOTED_CHARS = 6000
_IMAGE_URL = re.compile(r"data:image/(png|jpeg|gif|webp);base64,")

Seq = Annotated[int, Field(ge=0, lt=2**63)]


class _Upload(Body):
    id: FileId
    name: str
    media_type: str
    size: Seq


class _Message(Body):
    message: str
    agent_id: AgentId = "main"
    session_id: SessionId | None = None
    images: Annotated[list[str], Field(max_length=MAX_ATTACHMENTS)] | None = None
    files: Annotated[tuple[_Upload, ...], Field(max_length=MAX_ATTACHMENTS)] = ()
    request_id: Annotated[str, Field(max_length=100)] = ""


class _Note(Body):
    id: str
    role: Literal["user", "assistant", "marker"]
    content: str
    timestamp: str = ""


class _Opening(Body):
    agent_id: AgentId
    session_id: SessionId | None = None
    messages: tuple[_Note, ...] = ()
    earlier_than: Seq | None = None


class _Agent(Body):
    agent_id: AgentId


class _Seen(Body):
    session_id: SessionId
    seq: Seq


class _Marker(Body):
    session_id: SessionId
    note: _Note


async def _agent_keys(backend: Backend) -> dict[str, str]:
    agents = (await call(backend.orchestrator.ListAgents, ListAgentsRequest())).agents
    return {agent.name: agent_key(agent.name, agent.created_ms) for agent in agents}


async def chat(request: Request) -> Response:
    backend = backend_of(request)
    body = await read_json(request, _Message, MAX_CHAT_BYTES)
    if not (body.message.strip() or body.images or body.files):
        raise RefusedError(400, texts.EMPTY_MESSAGE)
    if not (key := (await _agent_keys(backend)).get(body.agent_id)):
        raise RefusedError(404, texts.UNKNOWN_AGENT, agent=body.agent_id)
    session = body.session_id or backend.sessions.of_agent(key)
    submission = SubmitRequest(
        chat=chat_of(session),
        request_id=body.request_id or uuid.uuid4().hex,
        text=body.message,
        sender="web",
        quoted=await _inherited_history(backend, session),
        attachments=[
            *[await _store_image(backend, number, url) for number, url in enumerate(body.images or [], 1)],
            *(File(**each.model_dump()) for each in body.files),
        ],
        agent=body.agent_id,
    )
    seq = (await call(backend.orchestrator.Submit, submission)).seq
    if "respond-async" in request.headers.get("prefer", ""):
        return JSONResponse({"seq": seq}, 202)
    return JSONResponse(await wait_for_answer(backend, submission.chat, seq))


async def _store_image(backend: Backend, number: int, url: str) -> File:
    try:
        if not (head := _IMAGE_URL.match(url)):
            raise ValueError
        data = base64.b64decode("".join(url[head.end() :].split()), validate=True)
    except ValueError:
        raise RefusedError(400, texts.BAD_IMAGE, number=number) from None

    async def whole() -> AsyncIterator[bytes]:
        yield data

    return await store_file(backend, f"image-{number}.{head[1]}", f"image/{head[1]}", whole())


async def _inherited_history(backend: Backend, session: str) -> str:
    """Messages found in a browser go with a chat's first message, so that the agent can carry on."""
    found = [note for note in backend.sessions.notes(session, 0) if note.role != "marker"]
    if not found or (await backend.status(session)).last_seq:
        return ""
    return "\n".join(f"{note.role}: {note.content}" for note in found)[-_MAX_QUOTED_CHARS:]


async def open_session(request: Request) -> Response:
    """Takes in what a browser holds for an agent, and says where in the log its page should start."""
    backend = backend_of(request)
    body = await read_json(request, _Opening, MAX_CHAT_BYTES)
    key = (await _agent_keys(backend)).get(body.agent_id, body.agent_id)
    session = backend.sessions.of_agent(key, body.session_id)
    # A browser may still hold what was said to a deleted agent of this id.
    is_anothers = body.session_id and backend.sessions.agent_of(body.session_id) not in ("", key)
    found = () if is_anothers else body.messages
    if body.agent_id == "main":
        await call(backend.alerts.SetHome, SetHomeRequest(chat=chat_of(session), is_page=True))
    status = await backend.status(session)
    backend.sessions.add_notes(
        session, [Note(**each.model_dump(), after_seq=status.reset_seq) for each in found]
    )
    if body.earlier_than is None:
        oldest_waiting = [event.seq - 1 for event in status.waiting[:1]]
        start = max(status.reset_seq, min([status.last_seq - _PAGE_OF_EVENTS, *oldest_waiting]))
    else:
        start = max(0, body.earlier_than - _PAGE_OF_EVENTS)
    notes = [
        note._asdict() | {"body": render(note.content) if note.role == "assistant" else []}
        for note in backend.sessions.notes(session, start)
    ]
    is_at_reset = body.earlier_than is None and 0 < start == status.reset_seq
    resumed = await resumed_frames(backend, chat_of(session), start, _PAGE_OF_EVENTS) if is_at_reset else []
    return JSONResponse({"sessionId": session, "start": start, "notes": notes, "resumed": resumed})


async def at_stake(request: Request) -> Response:
    """What a new chat with an agent would end."""
    backend, agent = backend_of(request), read_query(request, _Agent).agent_id
    session = backend.sessions.of_agent((await _agent_keys(backend)).get(agent, agent))
    status = await backend.status(session)
    has_notes = any(note.role != "marker" for note in backend.sessions.notes(session, status.reset_seq))
    return JSONResponse(
        {
            "isEmpty": status.last_seq == status.reset_seq and not has_notes,
            "isWorking": status.is_working,
            "waiting": sum(not each.approval_asked.task_log for each in status.waiting),
            "background": list(status.background),
        }
    )


async def waiting(request: Request) -> Response:
    """The agents in whose chats a question waits or something is unread, and how many other chats wait."""
    backend = backend_of(request)
    seen = {chat_of(session): seq for session, seq in backend.sessions.seen().items()}
    found = await call(backend.orchestrator.ListWaitingChats, ListWaitingChatsRequest(seen=seen))
    names = {key: name for name, key in (await _agent_keys(backend)).items()}

    def agents(chats: Iterable[str]) -> list[str]:
        keys = (backend.sessions.agent_of(chat.removeprefix(chat_of(""))) for chat in chats)
        return [names[key] for key in keys if key in names]

    own = agents(found.chats)
    return JSONResponse(
        {"agents": own, "unread": agents(found.unread), "elsewhere": len(found.chats) - len(own)}
    )


async def mark_seen(request: Request) -> Response:
    body = await read_json(request, _Seen)
    backend_of(request).sessions.mark_seen(body.session_id, body.seq)
    return JSONResponse({"success": True})


async def add_marker(request: Request) -> Response:
    backend = backend_of(request)
    body = await read_json(request, _Marker)
    note = Note(**body.note.model_dump(), after_seq=(await backend.status(body.session_id)).last_seq)
    backend.sessions.add_notes(body.session_id, [note])
    return JSONResponse(note._asdict())
