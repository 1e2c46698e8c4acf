"""Word the two verdicts of a run: whether the skill helps, and how the models differ."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from upper.report import blocks, words
from upper.report.blocks import say
from upper.report.text import one_line, plain
from upper.results.lift import Lift, LiftVerdict, measure_lift
from upper.results.model_comparison import DifferingCheck, Gap, ModelResult, compare_models
from upper.results.run import Run
from upper.system.text import plural

_STYLES: dict[LiftVerdict, str] = {"helps": "bold green", "no_measurable_help": "bold yellow", "harms": "bold red"}
# An interval wider than this says more about the number of runs than about the skill.
_WIDE_POINTS = 30


def interval(difference: Lift | Gap) -> str:
    return f"{difference.points:+.0f} points (95% interval {difference.low:+.0f} to {difference.high:+.0f})"


def lift_detail(lift: Lift) -> str:
    """Return the sentences that follow the verdict."""
    rates = f"{lift.with_skill:.0f}% of checks pass with the skill and {lift.without_skill:.0f}% without"
    sentences = [f"{rates}: {interval(lift)}, from {plural(lift.pairs, 'pair')} of runs."]
    if lift.token_ratio is None:
        sentences.append("The engine reported no tokens.")
    else:
        sentences.append(f"With the skill, a run takes {lift.token_ratio:.1f} times the tokens.")
    if lift.verdict == "no_measurable_help" and lift.high - lift.low > _WIDE_POINTS:
        sentences.append("More cases, or --repeat, would narrow the interval.")
    return " ".join(sentences)


def print_lifts(console: Console, runs: Sequence[Run]) -> None:
    """Print a verdict for each skill, engine and model that was also run without the skill."""
    groups: dict[tuple[str, str, str], list[Run]] = {}
    for run in runs:
        if run.trials_of("without_skill"):
            groups.setdefault((run.skill_name, run.engine, run.model), []).append(run)
    for (skill, engine, model), group in groups.items():
        heading = f"{skill}: "
        if len(groups) > 1:
            heading = f"{skill} on {engine} {model}".rstrip() + ": "
        lift = measure_lift(group)
        if lift is None:
            say(console, Text(), plain(f"{heading}no verdict, since no case has a score with and without the skill."))
            continue
        verdict = Text.assemble(plain(heading, "bold"), (words.spaced(lift.verdict), _STYLES[lift.verdict]))
        say(console, Text(), verdict, Text(f"  {lift_detail(lift)}"))


def print_models(console: Console, runs: Sequence[Run]) -> None:
    """Print a table for each skill and engine that ran on several models."""
    comparison = compare_models(runs)
    groups: dict[tuple[str, str], list[ModelResult]] = {}
    for result in comparison.models:
        groups.setdefault((result.skill, result.engine), []).append(result)
    for (skill, engine), results in groups.items():
        checks = [check for check in comparison.differing_checks if (check.skill, check.engine) == (skill, engine)]
        say(console, Text(), plain(f"{skill} on {engine}, by model", "bold"))
        _print_model_table(console, results, checks)
        if not checks:
            advice = "To show up, a check needs at least four runs on each model; --repeat adds runs."
            say(console, Text(f"  No check differs by more than noise. {advice}", "dim"))


def _print_model_table(console: Console, results: Sequence[ModelResult], checks: Sequence[DifferingCheck]) -> None:
    table = blocks.table("", *(result.model for result in results))
    table.add_row("Runs passed", *(f"{result.passed}/{result.total}" for result in results))
    table.add_row("Checks, against the first", *(_gap_cell(result.against_first) for result in results))
    table.add_row("Tokens", *(f"{result.tokens:,}" for result in results))
    if checks:
        table.add_row(Text("Differs by more than noise:", "bold"))
    for check in checks:
        cells = []
        for result in results:
            tally = check.by_model.get(result.model)
            cells.append(blocks.coloured(words.tally_state(tally), words.ratio(tally)) if tally else Text("-"))
        table.add_row(Text(f"{one_line(check.check, 120)} ({one_line(words.listed(check.cases, 3))})"), *cells)
    console.print(table)


def _gap_cell(gap: Gap | None) -> str:
    if gap is None:
        return "-"
    return f"{gap.points:+.0f} points ({gap.low:+.0f} to {gap.high:+.0f})"
