"""Hands one peer's stored messages to the orchestrator, in order, however long it is away."""

import asyncio
import mimetypes
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

import grpc
import structlog

from gateway.common.language import Text, escape_markdown, inline_code
from gateway.common.rpc import MAX_FILE_BYTES, is_healthy
from gateway.v1.orchestrator_pb2 import SubmitRequest
from gateway.v1.orchestrator_pb2_grpc import OrchestratorStub
from gateway.vk_bridge import texts
from gateway.vk_bridge.base.threads import in_thread
from gateway.vk_bridge.base.transfer import store_file
from gateway.vk_bridge.context import Context, Room
from gateway.vk_bridge.inbound.access import Access
from gateway.vk_bridge.mishaps import contained
from gateway.vk_bridge.onboarding import texts as setup_texts
from gateway.vk_bridge.vk.client import FileTooLargeError
from gateway.vk_bridge.vk.errors import CertificateError, VkError
from gateway.vk_bridge.vk.incoming import Attachment, Incoming, read_fetched
from gateway.vk_bridge.voice import extra
from gateway.vk_bridge.voice.transcriber import MAX_VOICE_SECONDS, Transcriber, VoiceError

log = structlog.get_logger()

T = TypeVar("T")

_PATIENCE_SECONDS = 20  # Longer than a restart takes.
_RETRY_SECONDS = 0.5
_REFUSALS = 3
_DOWNLOAD_WAITS = (0, 0.5, 2)
_BEFORE_OVERTAKING_SECONDS = 0.5
_URGENT_COMMANDS = ("/stop", "/allow", "/always", "/deny")


class _UnusableError(Exception):
    """Tells the owner, in Markdown, why a message or an attachment cannot be used."""


class Inbox:
    def __init__(
        self,
        peer: int,
        context: Context,
        transcriber: Transcriber,
        access: Access,
        watch: Callable[[Room], None],
    ) -> None:
        self._access, self._watch = access, watch
        self._peer = peer
        self._context = context
        self._language = context.config.language
        self._transcriber = transcriber

    async def run(self) -> None:
        store = self._context.store
        while True:
            key, stored = await store.first("inbox", self._peer)
            with contained(self._context, self._peer, key, texts.NOT_HANDLED):
                await self._take(await self._uncropped(Incoming.model_validate_json(stored)))
            with store.transaction():
                store.finish("inbox", key)

    async def _take(self, message: Incoming) -> None:
        async with asyncio.TaskGroup() as tasks:
            overtaking = (
                tasks.create_task(self._let_urgent_pass(message.key)) if message.attachments else None
            )
            await self._try_hand_over(message)
            if overtaking:
                overtaking.cancel()

    async def _let_urgent_pass(self, key: str) -> None:
        """Urgent commands overtake slow attachments. Their later, in-order submission is dropped as a repeat."""
        await asyncio.sleep(_BEFORE_OVERTAKING_SECONDS)
        while True:
            key, stored = await self._context.store.first("inbox", self._peer, after=key)
            message = Incoming.model_validate_json(stored)
            if message.command in _URGENT_COMMANDS and not message.attachments:
                await self._try_hand_over(message)

    async def _try_hand_over(self, message: Incoming) -> None:
        try:
            await self._hand_over(message)
        except _UnusableError as error:
            self._reply(message, "refused", str(error))

    async def _hand_over(self, message: Incoming) -> None:
        room = self._access.room_of(message)
        self._watch(room)
        request = SubmitRequest(
            chat=room.chat,
            request_id=message.key,
            sender=str(message.user),
            text=message.text,
            quoted=message.quoted,
            channel=self._access.channel_of(message),
        )
        problems = []
        for index, attachment in enumerate(message.attachments):
            try:
                await self._attach(request, attachment, message, index)
            except _UnusableError as error:
                problems.append(str(error))
                if request.text and attachment.kind != "voice":  # Or the model would look for it.
                    request.quoted = f"{request.quoted}\n[not received: {attachment.name}]".strip()
        if problems:
            self._reply(message, "problems", "\n\n".join(dict.fromkeys(problems)))
        if request.text or request.quoted or request.attachments:
            submit = OrchestratorStub(self._context.orchestrator).Submit
            response = await self._insist(
                message, lambda: submit(request, timeout=_PATIENCE_SECONDS), may_hold=True
            )
            log.info("submitted", seq=response.seq)
        elif not problems:
            raise _UnusableError(texts.NOTHING_TO_DO(self._language))

    async def _attach(
        self, request: SubmitRequest, attachment: Attachment, message: Incoming, index: int
    ) -> None:
        if attachment.kind == "unsupported":
            raise self._unusable(
                texts.STICKER if attachment.name == "sticker" else texts.UNSUPPORTED, attachment
            )
        if attachment.kind == "voice" and not extra.is_installed():
            raise _UnusableError(extra.how_to_install(self._language))
        if attachment.seconds > MAX_VOICE_SECONDS:
            raise _UnusableError(texts.VOICE_TOO_LONG(self._language, minutes=MAX_VOICE_SECONDS // 60))
        with tempfile.NamedTemporaryFile(dir=self._context.downloads) as file:
            path = Path(file.name)
            await self._download(attachment, path)
            if attachment.kind == "file":
                media_type = mimetypes.guess_type(attachment.name)[0] or "application/octet-stream"
                arguments = (self._context.file_channel, path, attachment.name, media_type)
                request.attachments.append(
                    await self._insist(message, lambda: in_thread(store_file, *arguments))
                )
                return
            words = await self._transcribe(path, message)
        self._reply(message, f"heard{index}", f"🎤 {escape_markdown(words)}")
        if attachment.forwarded:
            request.quoted = f"{request.quoted}\n{words}".strip()
        else:
            request.text = f"{request.text}\n{words}".strip()

    async def _download(self, attachment: Attachment, path: Path) -> None:
        if attachment.size > MAX_FILE_BYTES:
            raise self._unusable(texts.FILE_TOO_LARGE, attachment)
        for seconds in _DOWNLOAD_WAITS if attachment.url else ():
            await asyncio.sleep(seconds)
            try:
                return await in_thread(self._context.api.client.download, attachment.url, path)
            except FileTooLargeError:
                raise self._unusable(texts.FILE_TOO_LARGE, attachment) from None
            except OSError as error:
                name, cause = inline_code(attachment.name), error.strerror
                raise _UnusableError(texts.NOT_SAVED(self._language, name=name, cause=cause)) from None
            except CertificateError as error:
                failed = setup_texts.CHECK_FAILED(self._language, cause=error)
                raise _UnusableError(f"{failed} {setup_texts.TRUST_THE_ROOT(self._language)}") from None
            except VkError as error:
                log.warning("download failed", cause=str(error))
        raise self._unusable(texts.DOWNLOAD_FAILED, attachment)

    async def _transcribe(self, path: Path, message: Incoming) -> str:
        def announce_download(model: str, megabytes: int) -> None:
            notice = texts.FETCHING_VOICE_MODEL(self._language, model=inline_code(model), size=megabytes)
            self._reply(message, "model", notice)

        try:
            words = await self._transcriber.transcribe(path, announce_download)
        except VoiceError as error:
            log.error("transcription failed", cause=str(error))
            raise _UnusableError(texts.VOICE_FAILED(self._language, cause=inline_code(str(error)))) from None
        if not words:
            raise _UnusableError(texts.HEARD_NOTHING(self._language))
        return words

    async def _uncropped(self, message: Incoming) -> Incoming:
        """Long Poll leaves out most of a long list of attachments."""
        if not message.cropped:
            return message
        api = self._context.api
        try:
            reply = await api.call(
                "messages.getByConversationMessageId",
                peer_id=self._peer,
                conversation_message_ids=message.cmid,
            )
        except VkError as error:
            log.warning("cannot fetch a cropped message", cause=str(error))
        else:
            match reply:
                case {"items": [fetched, *_]} if whole := read_fetched(fetched, api.group_id):
                    return whole
        self._reply(message, "cropped", texts.CROPPED(self._language))
        return message

    async def _insist(self, message: Incoming, call: Callable[[], Awaitable[T]], may_hold: bool = False) -> T:
        """Call the orchestrator until it answers. If that takes long, tell the owner once.

        What it refuses while it is up is given up, unless it only lacks room and `may_hold` is set.
        """
        tell_at, refusals = time.monotonic() + _PATIENCE_SECONDS, 0
        while True:
            try:
                return await call()
            except grpc.RpcError as error:
                code, cause = error.code(), escape_markdown(error.details() or "")
                if code == grpc.StatusCode.INVALID_ARGUMENT:
                    raise _UnusableError(cause) from None
                is_refusal = code != grpc.StatusCode.DEADLINE_EXCEEDED and await is_healthy(
                    self._context.orchestrator
                )
                refusals = refusals + 1 if is_refusal else 0
                if refusals == _REFUSALS:
                    log.error("the orchestrator refuses a message", cause=error.details())
                    if not (may_hold and code == grpc.StatusCode.UNAVAILABLE):
                        raise _UnusableError(texts.NOT_HANDLED(self._language, cause=cause[:300])) from None
                    tell_at = float("inf")
                    self._reply(message, "away", texts.HELD(self._language, cause=cause))
                if time.monotonic() >= tell_at:
                    tell_at = float("inf")
                    log.warning("the orchestrator does not take messages", cause=error.details())
                    self._reply(message, "away", texts.ORCHESTRATOR_AWAY(self._language))
            await asyncio.sleep(_RETRY_SECONDS)

    def _unusable(self, text: Text, attachment: Attachment) -> _UnusableError:
        return _UnusableError(
            text(self._language, name=inline_code(attachment.name), size=MAX_FILE_BYTES >> 20)
        )

    def _reply(self, message: Incoming, topic: str, markdown: str) -> None:
        self._context.outbox.say(self._peer, f"{message.key}/{topic}", markdown, reply_to=message.cmid)
