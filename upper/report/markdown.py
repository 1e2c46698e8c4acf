"""Markdown reports: of a run, of a repair (a pull request's body) and of many repairs (a job summary)."""

from collections.abc import Iterable, Iterator

from upper.report import words
from upper.report.escape import code, escaped, fenced, table
from upper.report.faults import state_in_words
from upper.report.verdicts import lift_detail
from upper.results.finding import Finding
from upper.results.lift import measure_lift
from upper.results.repair import Attempt, Blocker, FixOutcome, SkillOutcome
from upper.results.run import Run
from upper.system.text import plural

# GitHub takes 65,536 characters in a pull request, and 1 MiB in a job summary.
MAX_BODY_BYTES = 60_000
MAX_SUMMARY_BYTES = 900_000
MAX_CASES = 100


def run_markdown(run: Run) -> str:
    tested = ", ".join(code(name) for name in (run.engine, run.model) if name)
    rows = [
        [
            code(trial.case_id),
            trial.status,
            words.spaced(trial.configuration),
            words.duration(trial.duration_ms / 1000),
            f"{trial.usage.tokens:,}",
        ]
        for trial in run.trials
    ]
    parts = [
        f"# {escaped(run.skill_name)}: {words.counts_line(trial.status for trial in run.primary)}",
        f"{f'Tested on {tested}. ' if tested else ''}Spent: {escaped(words.spent_line(words.spent_on([run])))}.",
        table(["Case", "Status", "Configuration", "Time", "Tokens"], rows),
    ]
    lift = measure_lift([run])
    if lift:
        parts.insert(1, f"**Against no skill: {words.spaced(lift.verdict)}.** {lift_detail(lift)}")
    for trial in run.primary:
        if not trial.passed:
            parts.append(f"## {trial.status} {code(trial.case_id)}")
            parts.append(_bullets(escaped(line) for line in words.failure_lines(trial)))
            parts += ["Reply:", fenced(trial.response, limit=2000)] if trial.response else []
    return "\n\n".join(filter(None, parts)) + "\n"


def repair_markdown(outcome: SkillOutcome) -> str:
    return _joined(_repair_parts(outcome), MAX_BODY_BYTES)


def fix_markdown(outcome: FixOutcome) -> str:
    if len(outcome.skills) == 1:
        return repair_markdown(outcome.skills[0])
    rows = [
        [
            code(skill.skill),
            words.spaced(skill.status),
            words.ratio(skill.before),
            words.ratio(skill.after),
            code(skill.branch or ""),
            code(skill.pull_request or ""),
        ]
        for skill in sorted(outcome.skills, key=lambda skill: not words.is_eventful(skill))
    ]
    parts = [
        f"# upper fix, {words.skills_line(outcome)}",
        f"Spent: {escaped(words.spent_line(outcome.spent))}.",
        table(["Skill", "Status", "Before", "After", "Branch", "Pull request"], rows),
        *(repair_markdown(skill).rstrip() for skill in outcome.skills if words.is_eventful(skill)),
    ]
    return _joined(parts, MAX_SUMMARY_BYTES)


def _repair_parts(outcome: SkillOutcome) -> Iterator[str]:
    """What a reviewer most needs comes first, since the end may be cut."""
    yield f"## {escaped(outcome.skill)}: {words.spaced(outcome.status)}"
    facts = {
        "Result": words.progress_line(outcome),
        "Branch": code(outcome.branch or ""),
        "Tested on": ", ".join(map(code, outcome.engines)),
        "Fixer": code(outcome.fixer or ""),
        "Spent": escaped(words.spent_line(outcome.spent)),
    }
    yield _bullets(f"**{label}:** {value}" for label, value in facts.items() if value)
    if flags := words.flag_lines(outcome):
        yield "### Check before merging"
        yield _bullets(map(escaped, flags))
    if outcome.findings:
        yield "### Findings"
        yield _bullets(map(_finding_line, outcome.findings))
    yield _case_table(outcome)
    yield from (escaped(note) for note in words.evidence_lines(outcome))
    for blocker in outcome.blockers:
        yield from _blocker_parts(blocker)
    for attempt in outcome.attempts:
        yield from _attempt_parts(attempt)


def _finding_line(finding: Finding) -> str:
    parts = [f"**{state_in_words(finding).capitalize()}:** {escaped(finding.summary)}"]
    if finding.test:
        parts.append(f"Test: {code(finding.test)}")
    if finding.basis:
        parts.append(f"Basis: {escaped(finding.basis)}")
    if finding.detail and finding.state != "fixed":
        parts.append(escaped(finding.detail))
    return "\n  - ".join(parts)


def _case_table(outcome: SkillOutcome) -> str:
    cases = sorted(outcome.cases, key=lambda case: (case.state == "passed", case.state == "fixed"))
    rows = [
        [
            code(case.id),
            words.ratio(case.before),
            words.ratio(case.after),
            words.spaced(case.state),
            words.case_note(case),
        ]
        for case in cases[:MAX_CASES]
    ]
    rest = f"\n\nAnd {len(cases) - len(rows)} more." if len(cases) > len(rows) else ""
    return table(["Case", "Trials passed before", "After", "State", "Note"], rows) + rest if rows else ""


def _blocker_parts(blocker: Blocker) -> Iterator[str]:
    yield f"### Blocked: {blocker.cause}"
    yield f"Cases: {_names(blocker.cases)}" if blocker.cases else ""
    yield fenced(blocker.detail, limit=2000)
    yield _bullets(f"Tried: {escaped(tried)}" for tried in blocker.tried)
    yield fenced(blocker.diff, "diff") if blocker.diff else ""
    yield f"**Next step:** {escaped(blocker.next_step)}"


def _attempt_parts(attempt: Attempt) -> Iterator[str]:
    yield f"### Attempt {attempt.number}, {words.verdict_word(attempt)}: {escaped(attempt.summary, 200)}"
    facts = {
        "Cause": attempt.cause,
        "Verdict": f"{code(attempt.reason)}, {escaped(words.verdict_detail(attempt))}",
        "Cases": _names(attempt.cases),
        "Kept from the fixer": _names(attempt.kept_back),
        "Flags": "; ".join(map(escaped, attempt.flags)),
        "Commit": code((attempt.commit or "")[:12]),
        "Spent": f"{plural(attempt.runs, 'engine run')}, cost {escaped(words.money(attempt.cost_usd))}",
    }
    yield _bullets(f"**{label}:** {value}" for label, value in facts.items() if value)
    yield f"Evidence:\n\n{fenced(attempt.evidence, limit=2000)}" if attempt.evidence else ""
    if attempt.diff:
        opened = " open" if attempt.verdict == "accepted" and not attempt.undone else ""
        yield f"<details{opened}><summary>Patch</summary>\n\n{fenced(attempt.diff, 'diff')}\n\n</details>"


def _names(names: list[str]) -> str:
    return words.listed([code(name) for name in names], 20)


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _joined(parts: Iterable[str], limit: int) -> str:
    """Cut between parts, never inside one, where a fence would be left open."""
    kept: list[str] = []
    for part in filter(None, parts):
        if (limit := limit - len(part.encode()) - 2) < 0:
            kept.append("The rest is too long for this page. It is in upper's HTML report.")
            break
        kept.append(part)
    return "\n\n".join(kept) + "\n"
