"""`/timezone`, for an owner who is not where the server is."""

from gateway.common.language import escape_markdown
from gateway.common.zones import zone_named
from gateway.orchestrator.chat.commands.command import Invocation
from gateway.orchestrator.displays import notice
from gateway.orchestrator.schedule import texts
from gateway.orchestrator.schedule.jobs import Jobs
from gateway.orchestrator.times import name_time
from gateway.v1.events_pb2 import Event


async def timezone(jobs: Jobs, call: Invocation) -> list[Event]:
    settings = call.settings
    if call.argument:
        if not (name := zone_named(call.argument)):
            raise call.misuse("/timezone Europe/Moscow")
        settings.choose_zone(name)
        for job in jobs.running():
            if job.cron:
                jobs.plan_next(job, settings.config.zone)
    now = name_time(call.message.time_ms / 1000, settings.config.zone, settings.config.language)
    return [notice(call.say(texts.ZONE_NOW, now=escape_markdown(now)))]
