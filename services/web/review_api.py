"""The tasks and changes of every chat: each route is one call to the orchestrator's Review service."""

from typing import Annotated

from pydantic import Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from gateway.v1 import review_pb2 as pb
from gateway.web.backend import backend_of, call
from gateway.web.bodies import Body, read_json, read_query
from gateway.web.frames import display_frame, plain
from gateway.web.markdown import render

_DECISION_SECONDS = 660  # Outlasts the longest undo.


class _Work(Body):
    chat: str
    checkpoint_id: Annotated[str, Field(min_length=1)]
    path: str = ""


class _Decision(Body):
    chat: str
    request_id: Annotated[str, Field(max_length=100)]
    command: Annotated[str, Field(max_length=5000)]


def _listing(listed: pb.WorkList) -> Response:
    work = [plain(each) | {"title": render(each.title), "state": render(each.state)} for each in listed.work]
    return JSONResponse({"work": work})


async def tasks(request: Request) -> Response:
    return _listing(await call(backend_of(request).review.ListTasks, pb.ListWorkRequest()))


async def changes(request: Request) -> Response:
    return _listing(await call(backend_of(request).review.ListChanges, pb.ListWorkRequest()))


async def details(request: Request) -> Response:
    named = pb.GetWorkRequest(**read_query(request, _Work).model_dump())
    found = await call(backend_of(request).review.GetWork, named)
    report = display_frame(found.report) if found.HasField("report") else None
    questions = [*map(display_frame, found.questions)]
    return JSONResponse(
        {
            "report": report,
            "questions": questions,
            "changes": plain(found.changes),
            "undone": list(found.undone),
        }
    )


async def decide(request: Request) -> Response:
    decision = pb.DecideRequest(**(await read_json(request, _Decision)).model_dump())
    reply = await backend_of(request).review.Decide(decision, timeout=_DECISION_SECONDS)
    return JSONResponse(display_frame(reply))
