"""How every report words the same facts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from upper.models.usage import Usage
from upper.results.finding import Finding
from upper.results.repair import Attempt, CaseOutcome, Estimate, FixOutcome, SkillOutcome, Spent, Tally
from upper.results.run import Run
from upper.results.trial import Trial
from upper.system.text import clip, plural

Tone = Literal["good", "bad", "warn", "quiet"]

_MOST_NOISE = 10
_TONES: dict[Tone, tuple[str, ...]] = {
    "good": ("PASS", "passed", "fixed", "accepted", "improved"),
    "bad": ("FAIL", "failed", "rejected", "blocked", "regressed", "error"),
    "warn": (
        "ERROR",
        "flaky",
        "inconclusive",
        "needs_approval",
        "out_of_budget",
        "interrupted",
        "cut_short",
        "warning",
    ),
}
_REASONS = {
    "gain": "a confirmed gain, and no case harmed",
    "net_gain": "the suite gains as a whole",
    "judged_better": "its outputs are judged better, and no case is harmed",
    "eval_change": "it changes only the evals",
    "no_harm": "no case harmed",
    "no_gain": "no gain was shown",
    "regression": "it harms a case",
    "environment": "a case could not be measured",
    "empty": "it changes nothing",
    "out_of_scope": "it writes outside the skill",
    "invalid_skill": "it breaks the skill",
    "secret": "it adds a credential",
    "leak": "it copies from a case",
    "too_large": "it grows the skill too much",
    "mixed_change": "it changes the skill and its evals together",
    "weakens_eval": "it alters an existing eval",
    "conflict": "it conflicts with the branch",
}


def tone(state: str) -> Tone:
    return next((name for name, states in _TONES.items() if state in states), "quiet")


def finding_state(finding: Finding) -> str:
    return "passes now, but not proven" if finding.passes_now else spaced(finding.state)


def spaced(name: str) -> str:
    return name.replace("_", " ")


def money(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    if 0 < usd < 0.01:
        return f"${usd:.4f}" if usd >= 0.0001 else "under $0.0001"
    return f"${usd:,.2f}"


def duration(seconds: float) -> str:
    if seconds < 59.95:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m {rest:02}s" if minutes < 60 else f"{minutes // 60}h {minutes % 60:02}m"


def ratio(tally: Tally) -> str:
    return f"{tally.passed}/{tally.total}" if tally.total else "-"


def tally_state(tally: Tally) -> str:
    if not tally.total:
        return "not_run"
    return "passed" if tally.passed == tally.total else "flaky" if tally.passed else "failed"


def listed(names: Sequence[str], limit: int = 8) -> str:
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")


def spent_line(spent: Spent) -> str:
    cost = "cost unknown" if spent.cost_usd is None else money(spent.cost_usd)
    return f"{plural(spent.runs, 'engine run')}, {spent.tokens:,} tokens, {cost}, {duration(spent.seconds)}"


def usage_of(trials: Iterable[Trial]) -> Usage:
    return sum((usage for trial in trials for usage in (trial.usage, trial.judge_usage)), Usage())


def spent_on(runs: Sequence[Run]) -> Spent:
    trials = [trial for run in runs for trial in run.trials]
    usage = usage_of(trials)
    moments = [moment.timestamp() for run in runs for moment in (run.started, run.ended) if moment]
    seconds = max(moments) - min(moments) if len(moments) > 1 else sum(trial.duration_ms for trial in trials) / 1000
    paid = sum(trial.attempts for trial in trials if trial.status != "SKIP")
    return Spent(runs=paid, tokens=usage.tokens, cost_usd=usage.cost_usd, seconds=seconds)


def counts_line(statuses: Iterable[str]) -> str:
    counts = Counter(statuses)
    rest = (("FAIL", "failed"), ("ERROR", "errored"), ("SKIP", "skipped"))
    parts = [f"{counts[status]} {word}" for status, word in rest if counts[status]]
    return ", ".join([f"{counts['PASS']} of {counts.total()} passed", *parts])


def failure_lines(trial: Trial) -> list[str]:
    """Why a trial did not pass."""
    failed = [(check.text, check.evidence) for check in trial.failed_checks] or [
        (assertion.text, assertion.evidence) for assertion in trial.assertions if not assertion.passed
        if not assertion.skipped
    ]  # fmt: skip
    lines = [f"{text}: {evidence}" if evidence else text for text, evidence in failed]
    return [trial.error, *lines] if trial.error else lines


def verdict_word(attempt: Attempt) -> str:
    return f"{spaced(attempt.verdict)}, then undone" if attempt.undone else spaced(attempt.verdict)


def verdict_detail(attempt: Attempt) -> str:
    return attempt.detail or _REASONS[attempt.reason]


def case_note(case: CaseOutcome) -> str:
    notes = [
        f"passed {case.after.passed} of {plural(case.after.total, 'trial')}" if case.state == "flaky" else "",
        "held out from the fixer" if case.held_out else "",
        "added in this repair" if case.added else "",
    ]
    return "; ".join(note for note in notes if note)


def progress_line(outcome: SkillOutcome) -> str:
    if not outcome.findings:
        return _cases_line(outcome)
    fixed = sum(finding.state == "fixed" for finding in outcome.findings)
    findings = f"{fixed} of {plural(len(outcome.findings), 'finding')} fixed"
    return f"{findings}; {_cases_line(outcome)}" if outcome.cases else findings


def _cases_line(outcome: SkillOutcome) -> str:
    before, after = outcome.before, outcome.after
    now = f"{after.passed} of {plural(after.total, 'case')} pass" if after.total else "no result on the last version"
    unrun = sum(case.state == "not_run" for case in outcome.cases)
    if unrun and unrun == len(outcome.cases) and not before.total:
        return f"{plural(unrun, 'case')} not run"
    now += f", {unrun} not run" if unrun and after.total else ""
    if not outcome.cases and outcome.status == "passed":
        return "it has no eval cases, and no test that upper wrote fails"
    if not before.total:
        return now if after.total else "no case was measured"
    return now if before == after else f"{now} (before: {before.passed} of {before.total})"


def held_out_line(outcome: SkillOutcome) -> str | None:
    """What the repair shows about cases that the fixer did not see. None if it saw them all."""
    if held := [case for case in outcome.cases if case.held_out]:
        passing = sum(case.state in ("passed", "fixed") for case in held)
        return f"Held out from the fixer: {passing} of {len(held)} pass ({listed([case.id for case in held])})."
    return None


def evidence_lines(outcome: SkillOutcome) -> list[str]:
    """What the verdict rests on: the pass rate, the noise, what may have been missed, the held-out cases, the notes."""
    lines = [_pass_rate_line(outcome), _noise_line(outcome), outcome.could_have_missed, held_out_line(outcome)]
    return [line for line in [*lines, *outcome.notes] if line]


def _pass_rate_line(outcome: SkillOutcome) -> str | None:
    before, after = outcome.pass_rate.before, outcome.pass_rate.after
    if after is None:
        return None
    rates = f"{after:.0%}" if before is None else f"{before:.0%} before, {after:.0%} now"
    return f"Checks that pass: {rates}. The target for each check is {100 * outcome.target:g}%."


def _noise_line(outcome: SkillOutcome) -> str | None:
    if not outcome.noise:
        return None
    counts = []
    for count in outcome.noise[:_MOST_NOISE]:
        counts.append(f'{count.case}: "{clip(count.check, 100)}" passed {count.passed} of {count.total}')
    if len(outcome.noise) > _MOST_NOISE:
        counts.append(f"and {len(outcome.noise) - _MOST_NOISE} more, which the HTML report shows")
    return f"Failed at times, within the target or the suite's own threshold: {'; '.join(counts)}."


def likely_spending(estimate: Estimate) -> str:
    parts = [f"about {plural(estimate.runs, 'engine run')}"]
    if estimate.cost_usd is not None:
        parts.append(money(estimate.cost_usd))
    if estimate.minutes is not None:
        parts.append(duration(60 * estimate.minutes))
    return ", ".join(parts)


def estimate_line(estimate: Estimate) -> str:
    healthy = plural(estimate.runs_if_healthy, "run")
    line = f"A repair with one patch takes {likely_spending(estimate)}; about {healthy} if nothing fails."
    if not estimate.earlier_trials:
        return f"{line} Cost and time are known after a first `upper run`."
    if estimate.cost_usd is None:
        return f"{line} The model's price is unknown."
    return f"{line} The fixer's own calls come on top."


def flag_lines(outcome: SkillOutcome) -> list[str]:
    """What a reviewer of the branch must know."""
    kept = [attempt for attempt in outcome.attempts if attempt.verdict == "accepted" and not attempt.undone]
    return [f"Attempt {attempt.number}: {flag}" for attempt in kept for flag in attempt.flags]


def skills_line(outcome: FixOutcome) -> str:
    counts = Counter(skill.status for skill in outcome.skills)
    parts = ", ".join(f"{count} {spaced(status)}" for status, count in counts.items())
    return plural(len(outcome.skills), "skill") + (f": {parts}" if parts else "")


def is_eventful(outcome: SkillOutcome) -> bool:
    return bool(outcome.status != "passed" or outcome.attempts or outcome.blockers or outcome.findings or outcome.notes)
