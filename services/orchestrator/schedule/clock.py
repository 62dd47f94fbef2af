"""Keeps jobs running when the clock was wrong as they were planned, or is wrong now."""

from zoneinfo import ZoneInfo

from gateway.orchestrator.schedule.job import Job

_JUMP_SECONDS = 5
# As in cron: after a smaller step back, the times gone through are not run again.
_CORRECTION_SECONDS = 3 * 3600
_DOUBT_SECONDS = 600


class DueTimes:
    """A job planned at a time that is yet to come gets an earlier one.

    That time is never stored: a server that boots in 1970 would, once its clock is set, find every job overdue.
    A job that the clock has leapt over waits a little, in case the leap is taken back.
    """

    def __init__(self) -> None:
        self._boot_time: float | None = None
        self._leapt_to = 0.0
        self._earlier: dict[int, tuple[float, float]] = {}
        """By job: its stored time, and the one that stands in for it."""

    def of(self, job: Job, now: float, uptime: float, zone: ZoneInfo) -> float:
        if self._boot_time is None:
            self._boot_time = now - uptime
        if abs(jump := now - uptime - self._boot_time) > _JUMP_SECONDS:
            self._boot_time = now - uptime
            self._leapt_to = now if jump > _CORRECTION_SECONDS else 0
            self._earlier.clear()
        stored, due = self._earlier.get(job.id, (None, 0))
        if stored != job.due:
            due = min(job.due, _by_this_clock(job, now, zone))
            self._earlier[job.id] = (job.due, due)
        return self._leapt_to + _DOUBT_SECONDS if due <= self._leapt_to else due


def _by_this_clock(job: Job, now: float, zone: ZoneInfo) -> float:
    if job.every:
        return now + job.every
    if not job.cron:
        return job.due - max(job.planned_at - now, 0)
    latest = job.timing.upcoming(now + _CORRECTION_SECONDS, zone, 1)
    return job.timing.upcoming(now, zone, 1)[0] if latest and job.due > latest[0] else job.due
