"""What request handlers work with: the config, the orchestrator and the sessions."""

from typing import TypeVar

import grpc
from starlette.requests import Request

from gateway.common.language import Language
from gateway.common.service import Service
from gateway.v1.alerts_pb2_grpc import AlertsStub
from gateway.v1.forge_pb2_grpc import ForgeStub
from gateway.v1.orchestrator_pb2 import GetStatusRequest, Status
from gateway.v1.orchestrator_pb2_grpc import OrchestratorStub
from gateway.v1.review_pb2_grpc import ReviewStub
from gateway.web.link import web_token
from gateway.web.sessions import Sessions

RequestT = TypeVar("RequestT")
ResponseT = TypeVar("ResponseT")

RPC_SECONDS = 20  # Outlasts a restart of the orchestrator.


class Backend:
    def __init__(self, service: Service, channel: grpc.aio.Channel, sessions: Sessions) -> None:
        self.service = service
        self.sessions = sessions
        self.orchestrator = OrchestratorStub(channel)
        self.forge = ForgeStub(channel)
        self.alerts = AlertsStub(channel)
        self.review = ReviewStub(channel)
        self.token = web_token(service.config)

    @property
    def language(self) -> Language:
        return self.service.config.language

    async def status(self, session: str = "") -> Status:
        return await call(self.orchestrator.GetStatus, GetStatusRequest(chat=session and chat_of(session)))


def backend_of(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


def chat_of(session: str) -> str:
    return f"web:{session}"


async def call(
    method: "grpc.aio.UnaryUnaryMultiCallable[RequestT, ResponseT]", request: RequestT
) -> ResponseT:
    return await method(request, timeout=RPC_SECONDS, wait_for_ready=True)
