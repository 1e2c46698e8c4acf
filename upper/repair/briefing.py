"""Gather what a fixer is told, and record every case that it gets to see."""

from collections.abc import Sequence

from upper.repair.causes import Failure, Hint
from upper.repair.evidence import Standing
from upper.repair.fixers.protocol import Brief, Refused
from upper.repair.journal import Patch, Shown
from upper.repair.work import Work
from upper.results.repair import Attempt

_MOST_REFUSED = 4
_NO_GAIN = "With it, no check passed reliably more often than without it."


def failure_of(standing: Standing) -> Failure | None:
    if (trial := standing.failure or standing.error) is None:
        return None
    tally = standing.tally
    return Failure(standing.key, standing.request.case, trial, tally.passed, tally.total, standing.earlier)


def brief_for(work: Work, shown: Sequence[Failure], hint: Hint | None, kept_back: int = 0) -> Brief:
    """With no failures, the brief for a shrink."""
    repair, journal, tip = work.repair, work.repair.journal, work.repair.tip

    def mark_seen(cases: Sequence[str]) -> None:
        if fresh := sorted(set(cases) - journal.seen):
            journal.append(Shown(cases=fresh))

    ids, patches = [failure.trial.case_id for failure in shown], journal.patches
    refused = [
        _refused(work, attempt, patch, ids)
        for attempt in journal.attempts
        if attempt.verdict == "rejected" and _concerns(patch := patches.get(attempt.number), attempt, ids)
    ][-_MOST_REFUSED:]
    mark_seen([*ids, *(failure.trial.case_id for item in refused for failure in item.failures)])
    return Brief(
        subject=tip.subject,
        files=tip.files,
        failures=shown,
        hint=hint,
        kept_back=kept_back,
        refused=refused,
        accepted=[attempt for attempt in journal.attempts if attempt.commit and not attempt.undone],
        lint_errors=tip.lint_errors,
        hidden=[repair.home, repair.state, repair.repository.common_dir],
        mark_seen=mark_seen,
    )


def _concerns(patch: Patch | None, attempt: Attempt, shown: Sequence[str]) -> bool:
    if patch is None:
        return attempt.reason == "secret"
    if not shown:
        return patch.purpose == "shrink"
    return patch.purpose == "repair" and any(case in shown for case in patch.about)


def _refused(work: Work, attempt: Attempt, patch: Patch | None, shown: Sequence[str]) -> Refused:
    if patch is None or attempt.reason not in ("no_gain", "regression"):
        return Refused(attempt)
    if attempt.reason == "no_gain":
        # The gate's own words may quote a check of a case that is kept back.
        attempt = attempt.model_copy(update={"detail": _NO_GAIN})
    wanted = attempt.cases if attempt.reason == "regression" else shown[:1]
    standings = work.evidence.standings(work.repair.stored_version(patch.files).plan)
    return Refused(attempt, [f for s in standings if s.request.case.id in wanted and (f := failure_of(s))])
