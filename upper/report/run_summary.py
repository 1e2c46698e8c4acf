"""What the terminal says after `run`."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from upper.report import blocks, words
from upper.report.blocks import coloured, labelled, say
from upper.report.text import one_line, plain
from upper.report.verdicts import print_lifts, print_models
from upper.results.repair import Tally
from upper.results.run import Run
from upper.results.trial import Trial
from upper.system.text import plural

MAX_ROWS = 40
MAX_EXPLAINED = 15
MAX_REASONS = 5

Cells = dict[str, list[Trial]]
"""One case's trials, by column."""


def print_runs(console: Console, runs: Sequence[Run]) -> None:
    """A table for each skill, of its cases by engine and model, and then the verdicts."""
    by_skill: dict[str, list[Run]] = {}
    for run in runs:
        by_skill.setdefault(run.skill_name, []).append(run)
    for name, group in by_skill.items():
        _print_skill(console, name, group, brief=len(by_skill) > 1)
    lines = [Text()]
    if len(by_skill) > 1:
        statuses = (trial.status for run in runs for trial in run.primary)
        lines.append(labelled(f"{plural(len(by_skill), 'skill')}:", words.counts_line(statuses)))
    else:
        lines += [labelled("Result:", run.path) for run in runs if run.path]
    if runs:
        say(console, *lines, labelled("Spent:", words.spent_line(words.spent_on(runs))))
    print_models(console, runs)
    print_lifts(console, runs)


def _print_skill(console: Console, name: str, runs: Sequence[Run], brief: bool) -> None:
    counted = [trial for run in runs for trial in run.primary]
    heading = labelled(f"{one_line(name)}:", words.counts_line(trial.status for trial in counted))
    if brief and all(trial.passed for trial in counted):
        say(console, heading)
        return
    say(console, Text(), heading)
    _print_table(console, _by_case(runs))
    say(console, *_explanations(runs))
    if brief:
        say(console, *(labelled("Result:", run.path) for run in runs if run.path), Text())


def _label(run: Run, runs: Sequence[Run]) -> str:
    """Name a run by what tells it from the others."""
    models = {other.model for other in runs if other.engine == run.engine}
    if len(models) == 1:
        return run.engine or "Result"
    if all(other.engine == run.engine for other in runs):
        return run.model
    return f"{run.engine} {run.model}"


def _by_case(runs: Sequence[Run]) -> dict[str, Cells]:
    cases: dict[str, Cells] = {}
    for run in runs:
        for trial in run.trials:
            column = _label(run, runs)
            if trial.configuration == "without_skill":
                column += " without skill"
            cases.setdefault(trial.case_id, {}).setdefault(column, []).append(trial)
    return cases


def _print_table(console: Console, cases: dict[str, Cells]) -> None:
    columns = list(dict.fromkeys(column for cells in cases.values() for column in cells))
    shown = [case for case, cells in cases.items() if len(cases) <= MAX_ROWS or _has_failure(cells)][:MAX_ROWS]
    table = blocks.table("Case", *columns)
    for case in shown:
        table.add_row(plain(case), *(_cell(cases[case].get(column, [])) for column in columns))
    if shown:
        console.print(table)
    if shown and len(cases) > len(shown):
        say(console, Text(f"  {len(cases) - len(shown)} more in the result.", "dim"))


def _has_failure(cells: Cells) -> bool:
    return any(not trial.passed and trial.configuration == "with_skill" for cell in cells.values() for trial in cell)


def _cell(trials: Sequence[Trial]) -> Text:
    if not trials:
        return Text("-", "dim")
    if len(trials) == 1:
        seconds = f" {words.duration(trials[0].duration_ms / 1000)}"
        return Text.assemble(coloured(trials[0].status), (seconds, "dim"))
    tally = Tally(passed=sum(trial.passed for trial in trials), total=len(trials))
    statuses = {trial.status for trial in trials if trial.measured} or {trials[0].status}
    state = "flaky" if "PASS" in statuses and len(statuses) > 1 else max(statuses)
    errors = sum(trial.status == "ERROR" for trial in trials)
    errored = f", {errors} errored" if 0 < errors < len(trials) else ""
    return coloured(state, f"{state} {words.ratio(tally)}{errored}")


def _explanations(runs: Sequence[Run]) -> list[Text]:
    """Cases that went wrong in the same way, as all do after a refused key, are explained together."""
    several = len({(run.engine, run.model) for run in runs}) > 1
    groups: dict[tuple[str, ...], dict[str, None]] = {}
    for run in runs:
        for trial in run.primary:
            if not trial.passed and (reasons := words.failure_lines(trial)):
                name = f"{trial.case_id}@{_label(run, runs)}" if several else trial.case_id
                groups.setdefault((trial.status, *reasons), {})[name] = None
    lines: list[Text] = []
    for (status, *reasons), names in list(groups.items())[:MAX_EXPLAINED]:
        lines += [Text(), Text.assemble(coloured(status), " ", (one_line(words.listed(list(names))), "bold"))]
        lines += [Text(f"  - {one_line(reason, 400)}") for reason in reasons[:MAX_REASONS]]
        if len(reasons) > MAX_REASONS:
            lines.append(Text(f"  and {len(reasons) - MAX_REASONS} more", "dim"))
    return lines
