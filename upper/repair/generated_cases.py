"""Cases that a repair writes for itself. One that proves unsound is dropped, and never blocks it."""

from collections.abc import Sequence

from upper.author.coverage import cover_rules
from upper.author.sibling import write_sibling
from upper.author.writer import takes_requests
from upper.models.protocol import Model
from upper.repair.decide import submit
from upper.repair.git.merge import merge
from upper.repair.journal import Patch
from upper.repair.work import Work
from upper.results.repair import Attempt, Purpose
from upper.suite.extend import add_cases
from upper.suite.model import Case
from upper.system.events import activity


def add_covering_cases(work: Work, model: Model) -> None:
    repair = work.repair
    if _patches(work, "cover"):
        return
    with activity("Writing cases for the rules that have none"):
        cases = cover_rules(model, repair.tip.subject)
    if cases:
        _add(work, cases, "cover", "Add cases for rules that had none", "No case checked these rules.")


def drop_unsound_cases(work: Work) -> list[str]:
    """Take out the covering cases that the repair could not make pass. Returns their ids."""
    repair = work.repair
    standings = work.evidence.standings(repair.tip.plan)
    failing = {s.request.case.id for s in standings if s.own and not s.passed and not s.skipped}
    for cover in _patches(work, "cover"):
        if not (unsound := [case for case in cover.about if case in failing]):
            continue
        before, after = repair.stored_version(cover.base), repair.stored_version(cover.files)
        sound = [after.cases[case] for case in cover.about if case not in unsound and case in repair.tip.cases]
        without = add_cases(before.files, before.suite, repair.name, sound) if sound else before.files
        ours = repair.tip_files.changed(
            {after.cases[case].file: after.files[after.cases[case].file] for case in unsound}
        )
        if not (merged := merge(after.files, ours, without)).conflicts:
            why = "upper wrote these cases, and no patch made them pass."
            submit(work, merged.files, purpose="drop", summary=f"Drop {', '.join(unsound)}", cause="eval", evidence=why)
            return unsound
    return []


def cases_needing_a_sibling(work: Work) -> list[Case]:
    """Mended cases that are a patch's only evidence. None where the suite cannot take a written case."""
    repair = work.repair
    if not takes_requests(repair.tip.subject) or repair.tip_files.text(repair.tip.subject.suite.file) is None:
        return []
    passing = {s.request.case.id for s in work.evidence.standings(repair.tip.plan) if s.passed}
    done = {patch.evidence for patch in _patches(work, "sibling")}
    patches = repair.journal.patches
    alone = (
        attempt.cases[0]
        for attempt in repair.journal.attempts
        if _rests_on_one_case(attempt, patches.get(attempt.number)) and attempt.cases[0] in passing
    )
    return [repair.tip.cases[case] for case in dict.fromkeys(alone) if _why_sibling(case) not in done]


def add_sibling(work: Work, model: Model, case: Case) -> bool:
    """False if the model wrote none that could be tried."""
    repair = work.repair
    # The writer sees the unpatched skill, so that it cannot fit the case to the patch.
    subject = repair.start.subject
    with activity(f"Writing a sibling of {case.id}"):
        sibling = write_sibling(model, subject, case)
    if sibling is None or sibling.id in repair.tip.cases:
        return False
    _add(work, [sibling], "sibling", f"Add {sibling.id}, a sibling of {case.id}", _why_sibling(case.id))
    return True


def measure_siblings_on_the_old_skill(work: Work) -> None:
    repair = work.repair
    cases = [repair.tip.cases[c] for patch in _patches(work, "sibling") for c in patch.about if c in repair.tip.cases]
    if cases:
        plan = repair.start.plan_for(cases)
        work.evidence.measure(work.evidence.standings(plan), "Running the sibling on the old skill")


def _rests_on_one_case(attempt: Attempt, patch: Patch | None) -> bool:
    accepted = attempt.reason == "gain" and attempt.commit and not attempt.undone
    return bool(accepted and patch and patch.about) and len(attempt.cases) == 1


def _why_sibling(case: str) -> str:
    return f"The repair rested on {case} alone. The fixer never saw this case."


def _patches(work: Work, purpose: Purpose) -> list[Patch]:
    return [patch for patch in work.repair.journal.patches.values() if patch.purpose == purpose]


def _add(work: Work, cases: Sequence[Case], purpose: Purpose, summary: str, why: str) -> None:
    tip = work.repair.tip
    files = add_cases(tip.files, tip.suite, work.repair.name, cases)
    submit(work, files, purpose=purpose, summary=summary, cause="eval", evidence=why, about=[case.id for case in cases])
