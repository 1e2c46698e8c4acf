"""What the terminal says when a command is done."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from upper.report import blocks, words
from upper.report.blocks import coloured, labelled, say
from upper.report.faults import finding_lines
from upper.report.run_summary import MAX_ROWS, print_runs
from upper.report.text import one_line, plain, quoted
from upper.results.repair import Attempt, Diagnosis, DryRun, FixOutcome, SkillOutcome
from upper.system.errors import Problem

__all__ = ["print_attempt", "print_diagnoses", "print_fix", "print_problems", "print_repair", "print_runs"]


def print_fix(console: Console, outcome: FixOutcome) -> None:
    if len(outcome.skills) == 1:
        print_repair(console, outcome.skills[0])
        return
    eventful = [skill for skill in outcome.skills if words.is_eventful(skill)]
    for skill in eventful:
        print_repair(console, skill)
    say(console, Text(), Text(words.skills_line(outcome), "bold"))
    shown = outcome.skills if len(outcome.skills) <= MAX_ROWS else eventful
    table = blocks.table("Skill", "Status", "Before", "After", "Branch")
    for skill in shown:
        where = skill.pull_request or (f"{skill.branch} (pushed)" if skill.pushed else skill.branch) or ""
        tallies = words.ratio(skill.before), words.ratio(skill.after)
        table.add_row(plain(skill.skill), coloured(skill.status), *tallies, plain(where))
    if shown:
        console.print(table)
    if rest := len(outcome.skills) - len(shown):
        say(console, Text(f"  {rest} passed with no change.", "dim"))
    say(console, labelled("Spent in all:", words.spent_line(outcome.spent)))


def print_dry_run(console: Console, outcome: DryRun) -> None:
    for skill in outcome.skills:
        say(console, Text.assemble((f"{one_line(skill.skill)}: ", "bold"), words.estimate_line(skill)))
    say(console, Text("Nothing was spent.", "dim"))


def print_repair(console: Console, outcome: SkillOutcome) -> None:
    name = (f"{one_line(outcome.skill)}: ", "bold")
    say(console, Text(), Text.assemble(name, coloured(outcome.status), f". {words.progress_line(outcome)}"))
    _print_cases(console, outcome)
    lines = finding_lines(outcome.findings)
    lines += [_attempt_line(attempt) for attempt in outcome.attempts]
    lines += [Text(one_line(note, 2000)) for note in words.evidence_lines(outcome)]
    lines += [Text(f"Flag: {one_line(flag, 2000)}", "yellow") for flag in words.flag_lines(outcome)]
    for blocker in outcome.blockers:
        lines += [Text(), *blocks.blocker_lines(blocker)]
    say(console, *([Text(), *lines] if lines else []), Text(), *_closing_lines(outcome))


def _print_cases(console: Console, outcome: SkillOutcome) -> None:
    cases = outcome.cases
    if len(cases) > MAX_ROWS:
        cases = sorted((case for case in cases if case.state != "passed"), key=lambda case: case.state == "fixed")
    table = blocks.table("Case", "Before", "After", "", "")
    for case in cases[:MAX_ROWS]:
        tallies = (coloured(words.tally_state(tally), words.ratio(tally)) for tally in (case.before, case.after))
        table.add_row(plain(case.id), *tallies, coloured(case.state), Text(words.case_note(case), "dim"))
    if table.row_count:
        console.print(table)
    if rest := len(outcome.cases) - table.row_count:
        say(console, Text(f"  {rest} more in the report.", "dim"))


def _attempt_line(attempt: Attempt) -> Text:
    verdict = coloured(attempt.verdict, words.verdict_word(attempt))
    return Text.assemble(f"Attempt {attempt.number} ", verdict, f" ({attempt.reason}): {one_line(attempt.summary)}")


def _closing_lines(outcome: SkillOutcome) -> list[Text]:
    branch = outcome.branch
    if branch and outcome.private_repository:
        branch += f" (in upper's own repository{f', {outcome.repository}' if outcome.repository else ''})"
    elif branch and outcome.pushed:
        branch += " (pushed)"
    facts = {
        "Branch:": branch,
        "Pull request:": outcome.pull_request,
        "Report:": outcome.report,
        "Spent:": words.spent_line(outcome.spent),
    }
    lines = [labelled(label, value) for label, value in facts.items() if value]
    if outcome.hint:
        lines.append(plain(outcome.hint, "dim"))
    if outcome.next_commands:
        lines += [Text("Next:", "bold"), *(plain(f"  {command}", "cyan") for command in outcome.next_commands)]
    return lines


def print_attempt(console: Console, attempt: Attempt) -> None:
    say(console, *blocks.proposal_lines(attempt), *blocks.verdict_lines(attempt))


def print_diagnoses(console: Console, causes: Sequence[Diagnosis]) -> None:
    if not causes:
        say(console, Text("No failure to explain."))
    for diagnosis in causes:
        cases = f": {one_line(words.listed(diagnosis.cases, 20), 2000)}" if diagnosis.cases else ""
        lines = [Text.assemble((diagnosis.cause, "bold cyan"), cases), quoted(plain(diagnosis.evidence), 30)]
        if diagnosis.files:
            lines.append(Text(f"  Files: {one_line(words.listed(diagnosis.files))}"))
        say(console, Text(), *lines)


def print_problems(console: Console, problems: Sequence[Problem]) -> None:
    say(console, *(Text.assemble(coloured(problem.severity), ": ", plain(problem)) for problem in problems))
