"""Add up a repair's evidence, and write its summary and reports."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from pydantic import ValidationError

from upper.evaluate.engine_choice import model_name
from upper.repair.commands import command, fix_again
from upper.repair.evidence import Standing
from upper.repair.git.branch import Repair
from upper.repair.journal import Paid
from upper.repair.work import Work
from upper.report.files import write_repair_reports, write_run_reports
from upper.results.repair import Blocker, CaseOutcome, RepairStatus, RepairTrials, SkillOutcome, Tally
from upper.results.run import Run
from upper.results.state import read_stored
from upper.results.store import FORMAT_VERSION
from upper.results.trial import Trial
from upper.results.write import write_run
from upper.system.errors import UpperError
from upper.system.files import write_json
from upper.system.secrets import redact_data
from upper.system.text import plural

SUMMARY = "summary.json"


def all_pass(work: Work) -> bool:
    """Every case ran on the tip within this repair, and none ever failed there."""
    standings = [s for s in work.evidence.standings(work.repair.tip.plan) if not s.skipped]
    return bool(standings) and all(s.passed for s in standings)


def write_outcome(
    work: Work, status: RepairStatus, blockers: Sequence[Blocker] = (), notes: Sequence[str] = ()
) -> SkillOutcome:
    repair = work.repair
    repair.journal.append(Paid(spent=work.budget.spent))
    before, after = _before(work), work.evidence.standings(repair.tip.plan)
    cases = [_case_outcome(repair, before.get(standing.key), standing) for standing in after]
    first = [s for s in before.values() if s.request.case.id in repair.start.cases and not s.skipped]
    # A tally of cases that were never run would read as failures.
    first = first if any(s.own or s.earlier for s in first) else []
    last = [s for s in after if not s.skipped] if any(s.own or s.earlier for s in after) else []
    outcome = SkillOutcome(
        skill=repair.name,
        path=str(repair.home),
        status=status,
        branch=repair.branch,
        commit=repair.tip_commit if repair.branch else None,
        repository=str(repair.repository.location),
        private_repository=repair.repository.private,
        before=Tally(passed=sum(_all_passed(_tally_before(s)) for s in first), total=len(first)),
        after=Tally(passed=sum(s.passed for s in last), total=len(last)),
        blockers=list(blockers),
        cases=cases,
        attempts=repair.journal.attempts,
        notes=[*notes, *_notes(repair, cases, after)],
        next_commands=_next_commands(work, status),
        spent=repair.journal.spent,
        fixer=repair.options.fixer,
        engines=list(dict.fromkeys(request.label for request in repair.tip.plan.values())),
    )
    outcome = SkillOutcome.model_validate(redact_data(outcome.model_dump()))
    trials = RepairTrials(
        before=[trial for s in before.values() for trial in s.own or filter(None, [s.earlier])],
        by_attempt=_trials_by_attempt(work),
        after=[trial for s in after for trial in s.own],
    )
    outcome.report = str(write_repair_reports(outcome, trials, repair.folder))
    save_summary(repair, outcome)
    return outcome


def save_summary(repair: Repair, outcome: SkillOutcome) -> None:
    write_json(repair.folder / SUMMARY, {"format_version": FORMAT_VERSION, **outcome.model_dump(mode="json")})


def read_summary(repair: Repair) -> SkillOutcome | None:
    path = repair.folder / SUMMARY
    try:
        return SkillOutcome.model_validate(read_stored(path)) if path.exists() else None
    except ValidationError as error:
        raise UpperError("this file is damaged; delete it", path) from error


def write_iteration(work: Work) -> None:
    """The tip's trials as an ordinary result, for `diagnose`, `report` and skill-up. A failure stands for its case."""
    standings = work.evidence.standings(work.repair.tip.plan)
    if not all(s.own for s in standings):
        return
    for engine in dict.fromkeys(s.request.label for s in standings):
        ours = [s for s in standings if s.request.label == engine]
        trials = [s.failure or (s.measured or s.own)[0] for s in ours]
        model, now = model_name(ours[0].request.engine), datetime.now(UTC)
        run = Run(skill_name=work.repair.name, engine=engine, model=model, started=now, ended=now, trials=trials)
        if (written := write_run(run, work.repair.state)).path:
            write_run_reports(written, work.repair.tip.subject.suite.report_formats, written.path.parent)


def _before(work: Work) -> dict[str, Standing]:
    """The first version's own cases, and those added since."""
    repair = work.repair
    added = [case for case in repair.tip.cases.values() if case.id not in repair.start.cases]
    try:
        plan = repair.start.plan_for([*repair.start.cases.values(), *added])
    except UpperError:
        return {}  # Its suite did not load, which is what was repaired.
    return {standing.key: standing for standing in work.evidence.standings(plan)}


def _tally_before(standing: Standing | None) -> Tally:
    if standing is None or (standing.measured or standing.earlier is None):
        return standing.tally if standing else Tally()
    return Tally(passed=standing.earlier.passed, total=1)


def _all_passed(tally: Tally) -> bool:
    return 0 < tally.passed == tally.total


def _case_outcome(repair: Repair, old: Standing | None, new: Standing) -> CaseOutcome:
    before, case = _tally_before(old), new.request.case.id
    failed_before = before.passed < before.total
    states: dict[Any, bool] = {
        "fixed": new.passed and failed_before,
        "passed": new.passed,
        "flaky": new.flaky,
        "failed": new.failure is not None,
        "error": new.error is not None,
        "skipped": new.skipped,
        "not_run": True,
    }
    # Whoever wrote a patch for `try` could read every case.
    patches = [patch for patch in repair.journal.patches.values() if patch.purpose == "repair"]
    accepted = [a.number for a in repair.journal.attempts if a.commit and a.number in {p.number for p in patches}]
    by_our_fixer = bool(accepted) and all(patch.about for patch in patches)
    return CaseOutcome(
        id=new.key,
        before=before,
        after=new.tally,
        state=next(state for state, holds in states.items() if holds),
        held_out=failed_before and by_our_fixer and case not in repair.journal.seen,
        added=case not in repair.start.cases,
    )


def _notes(repair: Repair, cases: Sequence[CaseOutcome], after: Sequence[Standing]) -> list[str]:
    notes = []
    # Of a branch taken over from another clone, nothing says what its fixer saw.
    if (
        repair.journal.patches
        and any(case.state == "fixed" for case in cases)
        and not any(case.held_out for case in cases)
    ):
        notes.append("No failing case could be kept from the patch's author, so there is no held-out evidence.")
    if gone := [s.key for s in after if s.passed and s.earlier and not s.earlier.passed]:
        notes.append(f"Failed in the earlier result, and passed every run here with no patch: {', '.join(gone)}.")
    if skipped := [s.key for s in after if s.skipped]:
        notes.append(f"Skipped, and so not proven: {', '.join(skipped)}.")
    if errors := repair.tip.lint_errors:
        first = f"{errors[0].file}:{errors[0].line}: {errors[0].message}"
        notes.append(f"`upper lint` still finds {plural(len(errors), 'error')}, first {first}")
    return notes


def _next_commands(work: Work, status: RepairStatus) -> list[str]:
    repair = work.repair
    commands = [fix_again(work)] if status in ("interrupted", "out_of_budget") else []
    if repair.journal.waiting:
        commands.append(command(repair, "approve"))
    if repair.has_commits:
        commands += [command(repair, "status", "--diff"), command(repair, "apply")]
    return commands


def _trials_by_attempt(work: Work) -> dict[int, list[Trial]]:
    repair, patches = work.repair, work.repair.journal.patches
    measured = [attempt.number for attempt in repair.journal.attempts if attempt.results and attempt.number in patches]
    plans = {number: repair.stored_version(patches[number].files).plan for number in measured}
    return {number: [t for s in work.evidence.standings(plan) for t in s.own] for number, plan in plans.items()}
