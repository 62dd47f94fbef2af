"""Translates a chat's events into the JSON that the page shows."""

import json
from collections.abc import Iterable
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from gateway.v1.events_pb2 import Button, Display, Event, File
from gateway.v1.toolrunner_pb2 import ToolResult
from gateway.web.markdown import render

Frame = dict[str, Any]

_MAX_OUTPUT_CHARS = 20_000


def _word(constant: str) -> str:
    """`KIND_ANSWER` is `answer`."""
    return constant.partition("_")[2].lower()


def plain(message: Message) -> Frame:
    return MessageToDict(message, always_print_fields_with_no_presence=True)


def file_frames(files: Iterable[File]) -> list[Frame]:
    return [{"id": f.id, "name": f.name, "mediaType": f.media_type, "size": f.size} for f in files]


def event_frame(event: Event) -> Frame:
    frame: Frame = {
        "seq": event.seq,
        "time": event.time_ms,
        "agent": event.agent,
        "closes": [{"seq": each.seq, "outcome": each.outcome} for each in event.closes],
        **_body(event),
    }
    if event.HasField("display"):
        frame["display"] = display_frame(event.display)
    return frame


def display_frame(display: Display) -> Frame:
    return {
        "kind": _word(Display.Kind.Name(display.kind)),
        "text": display.markdown,
        "body": render(display.markdown),
        "receipt": render(display.receipt),
        "verbatim": display.verbatim,
        "buttons": [
            {"label": each.label, "command": each.command, "style": _word(Button.Style.Name(each.style))}
            for each in display.buttons
        ],
        "files": file_frames(display.files),
    }


def _body(event: Event) -> Frame:
    match event.WhichOneof("body"):
        case "message_received":
            message = event.message_received
            files = file_frames(message.attachments)
            return {"message": {"text": message.text, "requestId": message.request_id, "files": files}}
        case "model_replied":
            reply = event.model_replied
            calls = [{"id": each.id, "name": each.name, "summary": each.summary} for each in reply.tool_calls]
            # Text with no call is an answer, which comes in a display.
            remark = render(reply.content) if calls else []
            return {"step": {"reasoning": reply.reasoning, "remark": remark, "calls": calls}}
        case "tool_finished":
            call, result = event.tool_finished.call, event.tool_finished.result
            return {
                "result": {
                    "id": call.id,
                    "name": call.name,
                    "summary": call.summary,
                    "outcome": _word(ToolResult.Outcome.Name(result.outcome)),
                    "exitCode": result.exit_code,
                    "output": result.content[:_MAX_OUTPUT_CHARS],
                    "diff": result.diff,
                    "sources": list(result.sources),
                }
            }
        case "agent_proposed":
            return {"proposal": json.loads(event.agent_proposed.package_json)}
        case "agent_chosen":
            return {"chosen": event.agent_chosen.agent}
        case "turn_ended":
            return {"ended": True}
        case "conversation_reset":
            return {"reset": True}
    return {}
