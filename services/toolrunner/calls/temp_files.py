"""Gives a call its chat's /tmp."""

from dataclasses import replace

from gateway.toolrunner.base.temp import TMP, ChatTemp, names_all_of_tmp
from gateway.toolrunner.base.tool import Context, Plan
from gateway.toolrunner.base.undecodable import spell_name
from gateway.v1.toolrunner_pb2 import ToolResult

_MAX_NAMED = 5
_UNSEEN = (
    "[With full access, /tmp lacks what your scripts made there. Copy that to the working folder first.]"
)


def with_temp(context: Context, temp: ChatTemp) -> Context:
    if context.allows(TMP):  # Then commands use the machine's too.
        return context
    return replace(context, temp=temp, protected=replace(context.protected, opened=(temp.folder,)))


def minding_temp(plan: Plan, arguments_json: str, context: Context) -> Plan:
    """An approved look at the machine's whole /tmp misses the chat's own files, so its result names them."""
    if not (temp := context.temp) or not context.approved:
        return plan
    arguments = arguments_json.replace("\\", " ")  # JSON's escapes end a name.

    async def run() -> ToolResult:
        temp.lend(arguments)
        result = await plan.run()
        if plan.question and plan.question.full_access and temp.is_named_in(arguments):
            result.content += f"\n{_UNSEEN}"
        elif names_all_of_tmp(arguments) and (own := temp.own_names()):
            paths = ", ".join(spell_name(TMP / name) for name in own[:_MAX_NAMED])
            more = ", …" if own[_MAX_NAMED:] else ""
            result.content += f"\n[Your scripts also made {paths}{more}. Use these by their full paths.]"
        return result

    return replace(plan, run=run)
