"""Gather what a fixer is told, and record every case that it gets to see."""

import re
from collections.abc import Sequence

from upper.repair.causes import Failure, Hint
from upper.repair.fixers.protocol import Brief, Refused
from upper.repair.goals.resume import judged_by_other_evals
from upper.repair.history import CaseHistory
from upper.repair.journal import Patch, Shown
from upper.repair.run import RepairRun
from upper.results.repair import Attempt
from upper.skill.model import SKILL_FILE
from upper.skill.read import read_skill
from upper.suite.model import AgentJudge, Case
from upper.system.errors import UpperError

_MOST_REFUSED = 4
_MOST_NEIGHBOURS = 6
_MOST_PASSING = 12
_NO_GAIN = "With it, no check passed reliably more often than without it."


def failure_of(case: CaseHistory) -> Failure:
    """Describe a case that has failed, or has given no score."""
    trial = case.failure or case.error
    assert trial, f"{case.key} has not failed"
    return Failure(
        key=case.key,
        case=case.request.case,
        trial=trial,
        passes=case.tally.passed,
        runs=case.tally.total,
        foreign=case.foreign,
        success=case.success,
        rates=case.rates,
        failed_though_loaded=any(known.skill_loaded and not known.passed for known in case.known),
    )


def brief_for(run: RepairRun, shown: Sequence[Failure], hint: Hint | None, kept_back: int = 0) -> Brief:
    """Return the brief for these failures. With none, it is the brief for a shrink."""
    journal, tip = run.repair.journal, run.repair.tip

    def mark_seen(cases: Sequence[str]) -> None:
        fresh = sorted(set(cases) - journal.seen)
        if fresh:
            journal.append(Shown(cases=fresh))

    ids = [failure.trial.case_id for failure in shown]
    refused = _refused_patches(run, ids)
    passing = [case.request.case for case in run.cases() if case.known and not case.in_doubt][:_MOST_PASSING]
    mark_seen(ids)
    mark_seen([failure.trial.case_id for item in refused for failure in item.failures])
    return Brief(
        subject=tip.subject,
        files=tip.files,
        failures=shown,
        hint=hint,
        kept_back=kept_back,
        refused=refused,
        accepted=[attempt for attempt in journal.attempts if attempt.commit and not attempt.undone],
        lint_errors=tip.lint_errors,
        hidden=run.hidden_folders,
        mark_seen=mark_seen,
        passing=passing,
        neighbours=_named_neighbours(run, [failure.case for failure in shown if failure.case]),
    )


def _refused_patches(run: RepairRun, shown: Sequence[str]) -> list[Refused]:
    journal = run.repair.journal
    patches = journal.patches
    saved_in_part = {patch.rest_of for patch in patches.values()}
    refused = []
    for attempt in journal.attempts:
        patch = patches.get(attempt.number)
        if attempt.verdict != "rejected" or not _concerns(patch, attempt, shown):
            continue
        if patch and judged_by_other_evals(run, attempt, patch):
            continue
        refused.append(_refused(run, attempt, patch, shown, in_part=attempt.number in saved_in_part))
    return refused[-_MOST_REFUSED:]


def _concerns(patch: Patch | None, attempt: Attempt, shown: Sequence[str]) -> bool:
    if patch is None:
        return attempt.reason == "secret"
    if not shown:
        return patch.purpose == "shrink"
    return patch.purpose == "repair" and any(case in shown for case in patch.about)


def _refused(run: RepairRun, attempt: Attempt, patch: Patch | None, shown: Sequence[str], in_part: bool) -> Refused:
    if patch is None or attempt.reason not in ("no_gain", "regression"):
        return Refused(attempt)
    wanted = attempt.cases
    if attempt.reason == "no_gain":
        # The gate's own words may quote a check of a case that is kept back.
        attempt = attempt.model_copy(update={"detail": _NO_GAIN})
        wanted = list(shown[:1])
    cases = run.history.of(run.repair.stored_version(patch.files).plan)
    return Refused(attempt, [failure_of(case) for case in cases if case.case_id in wanted and case.failure], in_part)


def _named_neighbours(run: RepairRun, cases: Sequence[Case]) -> dict[str, str]:
    """Return the description of each skill beside this one that one of the cases names."""
    texts = []
    for case in cases:
        texts += [case.title, case.description, *case.inputs, *case.expect.must_contain]
        for judge in case.judges:
            if isinstance(judge, AgentJudge):
                texts += [*judge.criteria, judge.reference]
    words = set(re.findall(r"[\w-]+", " ".join(texts).lower()))
    home = run.repair.home
    found: dict[str, str] = {}
    for word in sorted(words - {home.name}):
        if len(found) < _MOST_NEIGHBOURS and len(word) < 100 and (home.parent / word / SKILL_FILE).is_file():
            try:
                found[word] = read_skill(home.parent / word).description
            except UpperError:
                continue
    return found
