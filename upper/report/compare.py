"""Compare runs with the first, case by case."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel
from rich.console import Console
from rich.text import Text

from upper.report import blocks, escape, words
from upper.report.text import one_line, plain
from upper.results.run import Run
from upper.results.trial import Status
from upper.system.text import plural

Change = Literal["regressed", "improved", "changed", "added", "removed", "unchanged"]


class Side(BaseModel):
    label: str
    path: str | None
    skill: str
    engine: str
    model: str
    passed: int
    total: int
    tokens: int
    """The tested agent's, in the trials that count."""
    cost_usd: float | None
    seconds: float


class CaseChange(BaseModel):
    id: str
    baseline: Status | None
    candidate: Status | None
    change: Change


class Candidate(Side):
    cases: list[CaseChange]
    token_increase_percent: float | None
    """None when the baseline counted no tokens."""
    failures: list[str] = []
    """The limits that it breaks."""

    @property
    def moved(self) -> list[CaseChange]:
        return [case for case in self.cases if case.change != "unchanged"]


class Comparison(BaseModel):
    passed: bool
    baseline: Side
    candidates: list[Candidate]

    @property
    def overview(self) -> list[list[str]]:
        """Rows of a table, headers first."""
        rows = [["Result", "Passed", "Tokens", "Cost", "Agent time"]]
        for side in (self.baseline, *self.candidates):
            percent = side.token_increase_percent if isinstance(side, Candidate) else None
            tokens = f"{side.tokens:,}" + ("" if percent is None else f" ({percent:+.1f}%)")
            cost, time = words.money(side.cost_usd), words.duration(side.seconds)
            rows.append([side.label, f"{side.passed}/{side.total}", tokens, cost, time])
        return rows


def compare_runs(
    runs: Sequence[Run], labels: Sequence[str], *, fail_on_regression: bool, max_token_increase: float | None
) -> Comparison:
    baseline = _side(runs[0], labels[0])
    candidates: list[Candidate] = []
    for run, label in zip(runs[1:], labels[1:], strict=True):
        side = _side(run, label)
        increase = (side.tokens - baseline.tokens) * 100 / baseline.tokens if baseline.tokens else None
        candidate = Candidate(**side.model_dump(), cases=_changes(runs[0], run), token_increase_percent=increase)
        if fail_on_regression and (worse := [case.id for case in candidate.cases if case.change == "regressed"]):
            candidate.failures.append(f"{plural(len(worse), 'case')} regressed: {words.listed(worse)}")
        if max_token_increase is not None and side.tokens and (increase is None or increase > max_token_increase):
            rise = f"from {baseline.tokens:,} to {side.tokens:,}"
            candidate.failures.append(f"tokens rose {rise}, by more than the limit of {max_token_increase:g}%")
        candidates.append(candidate)
    return Comparison(passed=not any(each.failures for each in candidates), baseline=baseline, candidates=candidates)


def _side(run: Run, label: str) -> Side:
    trials = run.primary
    return Side(
        label=label,
        path=str(run.path) if run.path else None,
        skill=run.skill_name,
        engine=run.engine,
        model=run.model,
        passed=sum(trial.passed for trial in trials),
        total=len(trials),
        tokens=sum(trial.usage.tokens for trial in trials),
        cost_usd=words.usage_of(trials).cost_usd,
        seconds=sum(trial.duration_ms for trial in trials) / 1000,
    )


def _changes(baseline: Run, candidate: Run) -> list[CaseChange]:
    old, new = ({trial.case_id: trial.status for trial in run.primary} for run in (baseline, candidate))
    return [
        CaseChange(
            id=case, baseline=old.get(case), candidate=new.get(case), change=_change(old.get(case), new.get(case))
        )
        for case in old | new
    ]


def _change(old: Status | None, new: Status | None) -> Change:
    if old is None or new is None:
        return "added" if old is None else "removed"
    if old == new:
        return "unchanged"
    return "regressed" if old == "PASS" else "improved" if new == "PASS" else "changed"


def print_comparison(console: Console, comparison: Comparison) -> None:
    headers, *rows = comparison.overview
    overview = blocks.table(*headers)
    for row in rows:
        overview.add_row(*map(plain, row))
    console.print(overview)
    for candidate in comparison.candidates:
        lines = [Text(), Text(one_line(f"{candidate.label} against {comparison.baseline.label}"), "bold")]
        for case in candidate.moved:
            statuses = f" {one_line(case.id)}: {case.baseline or '-'} -> {case.candidate or '-'}"
            lines.append(Text.assemble("  ", blocks.coloured(case.change, f"{case.change:9}"), statuses))
        lines += [] if candidate.moved else [Text("  No case changed.")]
        blocks.say(console, *lines, *(Text(f"  Failed: {one_line(each)}", "red") for each in candidate.failures))


def comparison_markdown(comparison: Comparison) -> str:
    headers, *rows = comparison.overview
    parts = [
        f"# Comparison of {escape.escaped(comparison.baseline.skill)}",
        escape.table(headers, ([escape.escaped(cell) for cell in row] for row in rows)),
    ]
    for candidate in comparison.candidates:
        moved = [[escape.code(c.id), c.baseline or "-", c.candidate or "-", c.change] for c in candidate.moved]
        parts += [
            f"## {escape.escaped(candidate.label)} against {escape.escaped(comparison.baseline.label)}",
            escape.table(["Case", "Baseline", "Candidate", "Change"], moved) if moved else "No case changed.",
            *(f"**Failed:** {escape.escaped(failure)}" for failure in candidate.failures),
        ]
    return "\n\n".join(parts) + "\n"
