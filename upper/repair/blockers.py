"""Plain statements of what stands in the way, each with the user's next step."""

from collections.abc import Sequence

from upper.repair.causes import Group
from upper.repair.commands import command, fix_again
from upper.repair.git.branch import Repair
from upper.repair.history import CaseHistory
from upper.repair.run import RepairRun
from upper.results.repair import Attempt, Blocker
from upper.results.trial import Trial
from upper.skill.model import SKILL_FILE
from upper.system.text import clip

_BY_FAULT = {
    "auth": "Set a key that the engine accepts, or log in to it",
    "rate_limit": "Wait for the rate limit to lift, or lower --parallelism",
    "missing": "Install the engine (`upper doctor` says how)",
    "timeout": "Check that the engine starts and reaches its model, or raise timeout_seconds",
    "setup": "Mend the suite's setup_steps or fixture",
    "denied": "Keep the skill's work inside the workspace, or run without the sandbox that stopped it",
    "judge": "Mend the judge, or name another with --judge-model",
}


def tried(attempts: Sequence[Attempt]) -> list[str]:
    return [f"{attempt.summary} ({attempt.verdict}: {attempt.reason})" for attempt in attempts]


def environment_blocker(repair: Repair, trials: Sequence[Trial], fix_command: str | None = None) -> Blocker:
    detail = clip(trials[0].error or trials[0].stderr or "the trial gave no result", 600)
    step = _BY_FAULT.get(trials[0].fault or "", "Mend what the error names")
    again = f"{step}, then run `{fix_command or command(repair, 'fix')}` again."
    cases = list(dict.fromkeys(trial.case_id for trial in trials))
    return Blocker(cause="environment", cases=cases, detail=detail, next_step=again)


def block_if_no_cases(run: RepairRun, flag: str) -> bool:
    """Block the repair if the skill has no eval cases, which `flag` needs. Returns whether it did."""
    if run.repair.tip.cases:
        return False
    detail = f"{flag} needs eval cases, and the skill has none."
    step = f"Write some with `upper add-evals`, then run `{fix_again(run)}` again."
    run.block(Blocker(cause="eval", cases=[], detail=detail, next_step=step), whole_repair=True)
    return True


def link_blocker(repair: Repair, group: Group) -> Blocker:
    target = (repair.home / SKILL_FILE).resolve()
    return Blocker(
        cause="packaging",
        cases=group.case_ids,
        detail=f"{SKILL_FILE} is a link to {target}, and no patch may write outside the skill. {group.hint.evidence}",
        next_step="Run `upper fix` on the folder that holds the real file, or put that file in place of the link.",
    )


def flaky_counts(cases: Sequence[CaseHistory]) -> str:
    counts = [f"{case.key} passed {case.tally.passed} of {case.tally.total} runs" for case in cases]
    return f"{'; '.join(counts)} of the same skill"


def flaky_blocker(cases: Sequence[CaseHistory], attempts: Sequence[Attempt]) -> Blocker:
    return Blocker(
        cause="flaky",
        cases=list(dict.fromkeys(case.case_id for case in cases)),
        detail=flaky_counts(cases),
        next_step="Compare a passing with a failing transcript in the report, then make the rule or the check exact. "
        "If something outside the skill changed between the runs, `upper discard` starts afresh.",
        tried=tried(attempts),
    )


def waiting_step(repair: Repair, attempt: Attempt) -> str:
    approve = command(repair, "approve", "--patch", str(attempt.number))
    if attempt.reason == "environment":
        return f"Mend what keeps the case from running; `{approve}` then tests the patch again."
    if attempt.verdict == "inconclusive":
        return f"`{approve} --more-runs 10` gathers more evidence; `{approve}` commits it as unproven."
    if attempt.reason == "regression":
        return f"`{approve}` tests the patch without that edit, and commits it if it passes."
    if attempt.reason == "weakens_eval":
        return f"If the diff is right, run `{approve}`."
    return f"If what the diff states is true, run `{approve}`."


def waiting_blocker(repair: Repair, attempt: Attempt, cases: Sequence[str], earlier: Sequence[Attempt]) -> Blocker:
    step = waiting_step(repair, attempt)
    if attempt.reason == "weakens_eval":
        step += f" `{command(repair, 'fix', '--allow-eval-edits')}` takes every such patch."
    cause = {"weakens_eval": "eval", "environment": "environment"}.get(attempt.reason, attempt.cause)
    detail = f"{attempt.evidence} Patch {attempt.number} waits for your word: {attempt.detail}".strip()
    return Blocker.model_validate(
        {
            "cause": cause,
            "cases": cases,
            "detail": detail,
            "next_step": step,
            "tried": tried(earlier),
            "diff": attempt.diff,
        }
    )


def exhausted_blocker(
    repair: Repair, group: Group, cases: Sequence[str], attempts: Sequence[Attempt], excuse: str
) -> Blocker:
    """`excuse` is why the fixer last wrote no patch, if it did not."""
    detail = f"No patch was accepted. {group.hint.evidence}"
    if excuse:
        detail += f" The fixer's last try without a patch: {excuse}"
    last = attempts[-1] if attempts else None
    return Blocker(
        cause=last.cause if last and last.cause != "unknown" else group.hint.cause,
        cases=list(cases),
        detail=detail,
        next_step=f"Edit the copy that `{command(repair, 'draft')}` makes and test it with `upper try`, "
        "or name a more capable model with --fixer.",
        tried=tried(attempts),
    )
