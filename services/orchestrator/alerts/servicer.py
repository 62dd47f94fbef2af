"""The RPCs of `Alerts`."""

import grpc

from gateway.orchestrator.alerts.inbox import TooMuchError
from gateway.orchestrator.alerts.teller import Teller
from gateway.orchestrator.status_codes import Context, status_codes
from gateway.v1 import alerts_pb2 as pb
from gateway.v1 import alerts_pb2_grpc


class AlertsServicer(alerts_pb2_grpc.AlertsServicer):
    def __init__(self, teller: Teller) -> None:
        self._teller = teller

    async def PostHook(self, request: pb.PostHookRequest, context: Context) -> pb.PostHookResponse:
        async with status_codes(context):
            try:
                return pb.PostHookResponse(is_repeat=not self._teller.inbox.post(request))
            except TooMuchError as error:
                await context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, str(error))

    async def CollectNotices(
        self, request: pb.CollectNoticesRequest, context: Context
    ) -> pb.CollectNoticesResponse:
        self._teller.inbox.changed.set()
        return pb.CollectNoticesResponse(chat=self._teller.home)

    async def SetHome(self, request: pb.SetHomeRequest, context: Context) -> pb.SetHomeResponse:
        async with status_codes(context):
            self._teller.move_home(request.chat, is_page=request.is_page)
            return pb.SetHomeResponse()
