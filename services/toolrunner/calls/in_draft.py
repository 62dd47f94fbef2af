"""Gives a call a draft in place of its working folder."""

from dataclasses import replace

from gateway.toolrunner.base.draft import Draft
from gateway.toolrunner.base.tool import Context
from gateway.v1.toolrunner_pb2 import ToolSpec


def in_draft(context: Context, draft: Draft | None, tool: ToolSpec) -> Context:
    if not draft:
        return context
    if tool.effect == ToolSpec.EFFECT_SHELL:
        return replace(context, draft=draft)
    return replace(
        context,
        draft=draft,
        workdir=draft.copy,
        allowed_dirs=tuple(map(draft.locate, context.allowed_dirs)),
        protected=replace(context.protected, opened=(*context.protected.opened, draft.copy)),
    )
