"""Compares two runs of a check, test by test."""

from gateway.v1.events_pb2 import Checked


def compare(new: Checked, old: Checked) -> int:
    """1 if `new` is better, -1 if it is worse in any way, else 0.

    More failures are no loss in themselves: a mended fixture or build uncovers the tests behind it.
    """
    if new.passed or old.passed:
        return new.passed - old.passed
    if not (new.HasField("counts") and old.HasField("counts")):
        return new.HasField("counts") - old.HasField("counts")
    now, before = new.counts, old.counts
    if now.passing < before.passing or _has_broken_a_test(new, old):
        return -1
    if now.passing > before.passing:
        return 1
    if now.ran != before.ran:
        is_uncovered = now.ran > before.ran and set(old.names.failed) - set(new.names.failed)
        return 1 if is_uncovered else -1
    return (now.failing < before.failing) - (now.failing > before.failing)


def _has_broken_a_test(new: Checked, old: Checked) -> bool:
    failed, had_failed = set(new.names.failed), set(old.names.failed)
    if not had_failed or not (appeared := failed - had_failed):
        return False
    # Two files may use one name, so a name that still passes proves nothing.
    if appeared & (set(old.names.passed) - set(new.names.passed)):
        return True
    # Where only failures have names, a new one is excused by a mended one that let more tests run.
    return had_failed <= failed or 0 < new.counts.ran <= old.counts.ran


def missing_tests(passing: Checked, start: Checked) -> int:
    """How many of the tests that ran at the start no longer do. New tests cannot make up for skipped ones."""
    skipped = set(passing.names.skipped) - set(start.names.skipped)
    ran = {*start.names.passed, *start.names.failed}
    return max(len(skipped & ran), start.counts.ran - passing.counts.passing)
