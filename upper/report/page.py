"""What the HTML report draws: a grid of cases by column, and charts over the same columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from upper.report import words
from upper.results.repair import Attempt, RepairTrials, SkillOutcome, Tally
from upper.results.trial import Trial


@dataclass
class Cell:
    tally: Tally = field(default_factory=Tally)
    trials: list[Trial] = field(default_factory=list)

    @property
    def state(self) -> str:
        """Trials that gave no score are an error or a skip, never a failure."""
        if self.trials and not any(trial.measured for trial in self.trials):
            return self.trials[-1].status
        return words.tally_state(self.tally)

    @property
    def label(self) -> str:
        if self.state in ("ERROR", "SKIP"):
            return self.state.lower()
        if self.tally.total == 1:
            return "pass" if self.tally.passed else "fail"
        return words.ratio(self.tally)


@dataclass
class Column:
    label: str
    cells: dict[str, Cell]
    attempt: Attempt | None = None


@dataclass(frozen=True)
class CaseRow:
    id: str
    state: str
    note: str = ""


@dataclass(frozen=True)
class Bar:
    label: str
    text: str
    share: float | None
    """Of the chart's height. None draws no bar, since nothing is known."""
    tone: words.Tone = "quiet"


class Cost(NamedTuple):
    label: str
    usd: float | None
    units: int
    tone: words.Tone = "quiet"


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    bars: list[Bar]


@dataclass(frozen=True)
class Page:
    rows: list[CaseRow]
    columns: list[Column]
    charts: list[Chart]

    @property
    def trial_count(self) -> int:
        return sum(len(cell.trials) for column in self.columns for cell in column.cells.values())

    def always_passed(self, row: CaseRow) -> bool:
        return {column.cells[row.id].state for column in self.columns if row.id in column.cells} == {"passed"}


def trials_page(groups: Sequence[tuple[str, Sequence[Trial]]]) -> Page:
    """A column for each labelled group. The first that has a case gives its state."""
    columns = [Column(label, _cells(trials)) for label, trials in groups]
    rows: dict[str, CaseRow] = {}
    for _, trials in groups:
        for trial in trials:
            rows.setdefault(trial.case_id, CaseRow(trial.case_id, trial.status, trial.title))
    rates = [_rate_bar(label, [float(trial.passed) for trial in trials], "quiet") for label, trials in groups]
    usages = [(label, words.usage_of(trials)) for label, trials in groups]
    costs = [Cost(label, usage.cost_usd, usage.tokens) for label, usage in usages]
    charts = [Chart("Pass rate", "Cases that passed.", rates), _cost_chart(costs, "Tokens")]
    return Page(list(rows.values()), columns, charts if len(groups) > 1 else [])


def repair_page(outcome: SkillOutcome, trials: RepairTrials) -> Page:
    before = {case.id: case.before for case in outcome.cases}
    after = {case.id: case.after for case in outcome.cases}
    columns = [Column("Before", _cells(trials.before, before))]
    for attempt in outcome.attempts:
        tallies = {case: Tally() for case in before} | attempt.results
        columns.append(Column(str(attempt.number), _cells(trials.by_attempt.get(attempt.number, []), tallies), attempt))
    columns.append(Column("After", _cells(trials.after, after)))
    rows = {case.id: CaseRow(case.id, case.state, words.case_note(case)) for case in outcome.cases}
    for column in columns:
        rows |= {case: CaseRow(case, "") for case in column.cells if case not in rows}
    costs = [Cost(str(each.number), each.cost_usd, each.runs, _attempt_tone(each)) for each in outcome.attempts]
    charts = [_repair_rate_chart(columns), _cost_chart(costs, "Engine runs")] if outcome.attempts else []
    return Page(list(rows.values()), columns, charts)


def _cells(trials: Sequence[Trial], tallies: Mapping[str, Tally] | None = None) -> dict[str, Cell]:
    """Recorded tallies stand. Where there is none, the trials are counted."""
    cells = {case: Cell(tally) for case, tally in (tallies or {}).items()}
    for trial in trials:
        qualified = f"{trial.case_id}@{trial.engine}"
        cells.setdefault(qualified if qualified in cells else trial.case_id, Cell()).trials.append(trial)
    for cell in cells.values():
        if not cell.tally.total:
            scored = [trial for trial in cell.trials if trial.measured]
            cell.tally = Tally(passed=sum(trial.passed for trial in scored), total=len(scored))
    return {case: cell for case, cell in cells.items() if cell.trials or cell.tally.total}


def _repair_rate_chart(columns: Sequence[Column]) -> Chart:
    bars: list[Bar] = []
    branch: dict[str, float] = {}
    for column in columns:
        rates = {case: cell.tally.passed / cell.tally.total for case, cell in column.cells.items() if cell.tally.total}
        attempt = column.attempt
        if attempt and rates:
            rates = branch | rates
        bars.append(_rate_bar(column.label, list(rates.values()), _attempt_tone(attempt) if attempt else "quiet"))
        if not attempt or _attempt_tone(attempt) == "good":
            branch |= rates
    return Chart("Pass rate", "Mean over cases; one that was not rerun keeps its last rate.", bars)


def _attempt_tone(attempt: Attempt) -> words.Tone:
    return "bad" if attempt.undone else words.tone(attempt.verdict)


def _rate_bar(label: str, rates: Sequence[float], tone: words.Tone) -> Bar:
    return Bar(label, f"{fmean(rates):.0%}", fmean(rates), tone) if rates else Bar(label, "not run", None)


def _cost_chart(items: Sequence[Cost], unit: str) -> Chart:
    """In dollars where all are known; else in what was counted, rather than a row of zeros."""
    costs = [cost for _, cost, _, _ in items]
    if None not in costs and (top := max((cost or 0 for cost in costs), default=0)):
        bars = [Bar(label, words.money(cost), (cost or 0) / top, tone) for label, cost, _, tone in items]
        return Chart("Cost", "In US dollars.", bars)
    most = max((count for _, _, count, _ in items), default=0) or 1
    bars = [Bar(label, f"{count:,}", count / most, tone) for label, _, count, tone in items]
    return Chart("Cost", f"{unit}, since {'a price is unknown' if None in costs else 'no cost was recorded'}.", bars)
