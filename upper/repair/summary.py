"""Add up a repair's history, and write its summary and reports. No decision is ever read back from these."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from pydantic import ValidationError

from upper.evaluate.engine_choice import model_name
from upper.findings.search import SEARCH_HINT
from upper.repair.author_review import keep_repair_sheet
from upper.repair.commands import command, fix_again
from upper.repair.findings import failing_findings, findings_of
from upper.repair.git.branch import Repair
from upper.repair.history import CaseHistory
from upper.repair.journal import Paid
from upper.repair.rates import share_passed
from upper.repair.run import RepairRun
from upper.repair.verdict import last_known_cases, standing_blockers
from upper.report.files import write_repair_reports, write_run_reports
from upper.results.repair import CaseOutcome, CheckCount, PassRate, RepairStatus, RepairTrials, SkillOutcome, Tally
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


def write_outcome(run: RepairRun, status: RepairStatus) -> SkillOutcome:
    """Record what this command spent, then write and return the repair's outcome."""
    repair = run.repair
    repair.journal.append(Paid(spent=run.budget.spent))
    before, after = _cases_before(run), last_known_cases(run)
    at_first = [case for case in before.values() if case.case_id in repair.start.cases]
    cases = [_case_outcome(repair, before.get(case.key), case) for case in after]
    outcome = SkillOutcome(
        skill=repair.name,
        path=str(repair.home),
        status=status,
        branch=repair.branch,
        commit=repair.tip_commit if repair.branch else None,
        repository=str(repair.repository.location),
        private_repository=repair.repository.private,
        before=_cases_passing(at_first, [case for case in at_first if _passed_before(case)]),
        after=_cases_passing(after, [case for case in after if case.meets_target]),
        target=run.history.target,
        pass_rate=PassRate(before=_pass_rate(at_first), after=_pass_rate(after)),
        noise=_noise(after),
        could_have_missed=_could_have_missed(after),
        waits=run.history.waits,
        blockers=[] if status == "passed" else standing_blockers(run),
        findings=findings_of(run),
        cases=cases,
        attempts=repair.journal.attempts,
        notes=[*run.notes, *_notes(repair, cases, after)],
        hint=SEARCH_HINT if _passed_at_once(run, status) else "",
        next_commands=_next_commands(run, status),
        spent=repair.journal.spent,
        fixer=repair.options.fixer,
        engines=list(dict.fromkeys(request.label for request in repair.tip.plan.values())),
    )
    outcome = SkillOutcome.model_validate(redact_data(outcome.model_dump()))
    trials = RepairTrials(
        before=[trial for case in before.values() for trial in _all_trials(case)],
        by_attempt=_trials_by_attempt(run),
        after=[trial for case in after for trial in [*case.earlier, *case.own]],
    )
    outcome.report = str(write_repair_reports(outcome, trials, repair.folder))
    if repair.has_commits:
        keep_repair_sheet(repair, trials)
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


def write_iteration(run: RepairRun) -> None:
    """Write the last version's trials as an ordinary result, for `diagnose`, `report` and skill-up."""
    cases = last_known_cases(run)
    if not cases or not all(case.own for case in cases):
        return
    for engine in dict.fromkeys(case.request.label for case in cases):
        ours = [case for case in cases if case.request.label == engine]
        now = datetime.now(UTC)
        result = Run(
            skill_name=run.repair.name,
            engine=engine,
            model=model_name(ours[0].request.engine),
            started=now,
            ended=now,
            trials=[_typical_trial(case) for case in ours],
        )
        written = write_run(result, run.repair.state)
        if written.path:
            write_run_reports(written, run.repair.tip.subject.suite.report_formats, written.path.parent)


def _typical_trial(case: CaseHistory) -> Trial:
    """A failure stands for a case that needs work, and the first trial for any other."""
    if case.in_doubt and case.failure:
        return case.failure
    return (case.measured or case.own)[0]


def _cases_before(run: RepairRun) -> dict[str, CaseHistory]:
    """Return the first version's own cases, and those added since, as the first version did on them."""
    start, tip = run.repair.start, run.repair.tip
    added = [case for case in tip.cases.values() if case.id not in start.cases]
    try:
        plan = start.plan_for([*start.cases.values(), *added])
    except UpperError:
        return {}  # Its suite did not load, which is what was repaired.
    return {case.key: case for case in run.history.on_record(plan)}


def _all_trials(case: CaseHistory) -> list[Trial]:
    trials = [*case.earlier, *case.own]
    return [case.foreign] if case.foreign and not trials else trials


def _scored_trials(case: CaseHistory) -> list[Trial]:
    return [trial for trial in _all_trials(case) if trial.measured]


def _passed_before(case: CaseHistory) -> bool:
    if case.known:
        return not case.in_doubt
    return bool(case.foreign and case.foreign.passed)


def _cases_passing(cases: Sequence[CaseHistory], passing: Sequence[CaseHistory]) -> Tally:
    # A tally of cases that were never run would read as failures.
    if not any(_all_trials(case) for case in cases):
        return Tally()
    return Tally(passed=len(passing), total=sum(not case.skipped for case in cases))


def _pass_rate(cases: Sequence[CaseHistory]) -> float | None:
    """Each case counts as one run, however often it was followed up."""
    passed, total = 0.0, 0
    for case in cases:
        if _scored_trials(case):
            passed_here, checks = share_passed(_scored_trials(case))
            passed += passed_here
            total += checks
    return round(passed / total, 4) if total else None


def _noise(cases: Sequence[CaseHistory]) -> list[CheckCount]:
    """Return every check that has failed in a case that meets the target, also where the case passed all the same."""
    counts = []
    for case in cases:
        if not case.meets_target:
            continue
        failed = {check.id: check.text for trial in case.known for check in trial.failed_checks}
        for check_id, text in failed.items():
            results = [check.passed for trial in case.known for check in trial.checks if check.id == check_id]
            passed = results.count(True)
            counts.append(CheckCount(case=case.key, check=text, passed=passed, total=passed + results.count(False)))
        for rate in case.rates:
            if rate.id not in failed:
                counts.append(CheckCount(case=case.key, check=rate.text, passed=rate.passed, total=rate.total))
    return counts


def _could_have_missed(cases: Sequence[CaseHistory]) -> str:
    runs = [len(case.known) for case in cases if case.meets_target]
    if not runs:
        return ""
    fewest = min(runs)
    times = {1: "once", 2: "twice"}.get(fewest, f"{fewest} times")
    which = "Each passing case ran" if fewest == max(runs) else "Some passing cases ran only"
    half, fifth = 0.5**fewest, 0.8**fewest
    return (
        f"{which} {times} on this version, so a fault that shows only at times may have been missed. "
        f"That chance is {_percent(half)} if it shows in every other run, and {_percent(fifth)} if in one run of five."
    )


def _percent(chance: float) -> str:
    return f"{chance:.0%}" if chance >= 0.01 else "under 1%"


def _case_outcome(repair: Repair, old: CaseHistory | None, new: CaseHistory) -> CaseOutcome:
    trials = _scored_trials(old) if old else []
    failed_before = bool(old and trials) and not _passed_before(old or new)
    states: dict[Any, bool] = {
        "flaky": new.flaky,
        "fixed": new.meets_target and failed_before and repair.has_commits,
        "passed": new.meets_target,
        "failed": new.failure is not None,
        "error": new.no_score is not None,
        "skipped": new.skipped,
        "not_run": True,
    }
    return CaseOutcome(
        id=new.key,
        before=Tally(passed=sum(trial.passed for trial in trials), total=len(trials)),
        after=new.tally if new.own or new.failure else Tally(),
        state=next(state for state, holds in states.items() if holds),
        held_out=failed_before and _only_fixers_wrote(repair) and new.case_id not in repair.journal.seen,
        added=new.case_id not in repair.start.cases,
    )


def _only_fixers_wrote(repair: Repair) -> bool:
    """Whoever wrote a patch for `try` could read every case."""
    patches = [patch for patch in repair.journal.patches.values() if patch.purpose == "repair"]
    committed = {attempt.number for attempt in repair.journal.attempts if attempt.commit}
    return any(patch.number in committed for patch in patches) and all(patch.author == "fixer" for patch in patches)


def _notes(repair: Repair, cases: Sequence[CaseOutcome], after: Sequence[CaseHistory]) -> list[str]:
    notes = []
    # Of a branch taken over from another clone, nothing says what its fixer saw.
    fixed_here = repair.journal.patches and any(case.state == "fixed" for case in cases)
    if fixed_here and not any(case.held_out for case in cases):
        notes.append("No failing case could be kept from the patch's author, so there is no held-out evidence.")
    gone = [case.key for case in after if _failed_only_earlier(case)]
    if gone:
        notes.append(f"Failed in an earlier result, and passed every run here with no patch: {', '.join(gone)}.")
    skipped = [case.key for case in after if case.skipped]
    if skipped:
        notes.append(f"Skipped, and so not proven: {', '.join(skipped)}.")
    unscored = [case.key for case in after if case.measured and any(it.unseen for it in case.measured[-1].checks)]
    if unscored:
        notes.append(f"The judge could not see what a criterion is about, so it is not proven: {', '.join(unscored)}.")
    errors = repair.tip.lint_errors
    if errors:
        first = f"{errors[0].file}:{errors[0].line}: {errors[0].message}"
        notes.append(f"`upper lint` still finds {plural(len(errors), 'error')}, first {first}")
    return notes


def _failed_only_earlier(case: CaseHistory) -> bool:
    earlier = [*case.earlier, *filter(None, [case.foreign])]
    passes_here = case.meets_target and all(trial.passed for trial in case.measured)
    return passes_here and not all(trial.passed for trial in earlier)


def _passed_at_once(run: RepairRun, status: RepairStatus) -> bool:
    return status == "passed" and not (run.repair.has_commits or run.settings.search.is_wanted)


def _next_commands(run: RepairRun, status: RepairStatus) -> list[str]:
    repair = run.repair
    commands = []
    if status in ("interrupted", "out_of_budget"):
        commands.append(fix_again(run))
    if repair.journal.waiting:
        commands.append(command(repair, "approve"))
    if repair.has_commits:
        commands.append(command(repair, "status", "--diff"))
    kept = [attempt for attempt in repair.journal.attempts if attempt.commit and not attempt.undone]
    only_a_failing_test = failing_findings(run) and all(attempt.reason == "eval_change" for attempt in kept)
    if repair.has_commits and not only_a_failing_test:
        commands.append(command(repair, "apply"))
    return commands


def _trials_by_attempt(run: RepairRun) -> dict[int, list[Trial]]:
    patches = run.repair.journal.patches
    trials = {}
    for attempt in run.repair.journal.attempts:
        if attempt.results and attempt.number in patches:
            plan = run.repair.stored_version(patches[attempt.number].files).plan
            trials[attempt.number] = [trial for case in run.history.on_record(plan) for trial in case.own]
    return trials
