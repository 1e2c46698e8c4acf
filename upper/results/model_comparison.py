"""Compare the models that a suite was run on, and find the checks that differ by more than noise."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from fractions import Fraction
from itertools import combinations

from pydantic import BaseModel

from upper.results.exact import Stratum, p_value
from upper.results.lift import Lift, measure_lift
from upper.results.paired import difference_of, pair_up, scored_by_case
from upper.results.repair import Tally
from upper.results.run import Run
from upper.results.trial import Trial

LEVEL = Fraction(1, 20)
Scores = dict[str, list[int]]
"""One check on one model: by case, 1 or 0 for each trial."""


class Gap(BaseModel):
    """The share of checks passed, less the first model's, in percentage points with a 95% interval."""

    points: float
    low: float
    high: float


class ModelResult(BaseModel):
    skill: str
    engine: str
    model: str
    passed: int
    total: int
    tokens: int
    against_first: Gap | None = None
    lift: Lift | None = None


class DifferingCheck(BaseModel):
    skill: str
    engine: str
    check: str
    cases: list[str]
    by_model: dict[str, Tally]
    p: float


class ModelComparison(BaseModel):
    models: list[ModelResult] = []
    differing_checks: list[DifferingCheck] = []


@dataclass(frozen=True)
class _Test:
    check: str
    p: Fraction


def compare_models(runs: Sequence[Run]) -> ModelComparison:
    """Compare within each skill and engine. One that ran on a single model is left out."""
    groups: dict[tuple[str, str], dict[str, list[Run]]] = {}
    for run in runs:
        by_model = groups.setdefault((run.skill_name, run.engine), {})
        by_model.setdefault(run.model, []).append(run)
    comparison = ModelComparison()
    for (skill, engine), by_model in groups.items():
        if len(by_model) > 1:
            comparison.models += _results(list(by_model.values()))
            comparison.differing_checks += _differing_checks(skill, engine, by_model)
    return comparison


def _trials(runs: Sequence[Run]) -> list[Trial]:
    return [trial for run in runs for trial in run.trials_of("with_skill")]


def _results(groups: Sequence[Sequence[Run]]) -> list[ModelResult]:
    results = []
    for runs in groups:
        trials = _trials(runs)
        result = ModelResult(
            skill=runs[0].skill_name,
            engine=runs[0].engine,
            model=runs[0].model,
            passed=sum(trial.passed for trial in trials),
            total=len(trials),
            tokens=sum(trial.usage.tokens for trial in trials),
            lift=measure_lift(runs),
        )
        if runs is not groups[0]:
            result.against_first = _gap(trials, _trials(groups[0]))
        results.append(result)
    return results


def _gap(trials: Sequence[Trial], first: Sequence[Trial]) -> Gap | None:
    pairs = pair_up(trials, first)
    if not pairs:
        return None
    return Gap(**asdict(difference_of(pairs)))


def _differing_checks(skill: str, engine: str, by_model: Mapping[str, Sequence[Run]]) -> list[DifferingCheck]:
    texts: dict[str, str] = {}
    scores: dict[str, dict[str, Scores]] = {}
    for model, runs in by_model.items():
        for case, trials in scored_by_case(_trials(runs)).items():
            for trial in trials:
                for check in trial.checks:
                    # A check that was not evaluated says nothing about the model.
                    if check.passed is not None:
                        texts[check.id] = check.text
                        of_model = scores.setdefault(check.id, {}).setdefault(model, {})
                        of_model.setdefault(case, []).append(int(check.passed))
    found: dict[str, DifferingCheck] = {}
    for test in _discoveries(_tests(scores)):
        if test.check not in found:
            cases, tallies = _summarise(scores[test.check])
            found[test.check] = DifferingCheck(
                skill=skill, engine=engine, check=texts[test.check], cases=cases, by_model=tallies, p=float(test.p)
            )
    return list(found.values())


def _tests(scores: Mapping[str, Mapping[str, Scores]]) -> list[_Test]:
    """Test each check for each two models.

    A test that no split of its trials could pass is left out, as Tarone does. Otherwise the many checks that
    failed once would raise the bar for the one that differs.
    """
    tests = []
    for check, by_model in scores.items():
        for first, second in combinations(by_model.values(), 2):
            strata = [(first[case], second[case]) for case in first if case in second]
            if _least_possible_p(strata) <= LEVEL:
                tests.append(_Test(check, _two_sided_p(strata)))
    return tests


def _two_sided_p(strata: Sequence[Stratum]) -> Fraction:
    swapped = [(second, first) for first, second in strata]
    return min(Fraction(1), 2 * p_value(strata), 2 * p_value(swapped))


def _least_possible_p(strata: Sequence[Stratum]) -> Fraction:
    least = Fraction(1)
    for first_leads in (True, False):
        extreme = []
        for first, second in strata:
            ordered = sorted([*first, *second], reverse=first_leads)
            extreme.append((ordered[: len(first)], ordered[len(first) :]))
        least = min(least, _two_sided_p(extreme))
    return least


def _discoveries(tests: Sequence[_Test]) -> list[_Test]:
    """Return the tests that pass Benjamini and Hochberg's rule, the clearest first."""
    ordered = sorted(tests, key=lambda test: test.p)
    for count in range(len(ordered), 0, -1):
        if ordered[count - 1].p <= LEVEL * count / len(ordered):
            return ordered[:count]
    return []


def _summarise(by_model: Mapping[str, Scores]) -> tuple[list[str], dict[str, Tally]]:
    """Return the cases in which the check ever failed, and how often it passed on each model."""
    cases: dict[str, None] = {}
    tallies = {}
    for model, by_case in by_model.items():
        results: list[int] = []
        for case, scores in by_case.items():
            results += scores
            if not all(scores):
                cases[case] = None
        tallies[model] = Tally(passed=sum(results), total=len(results))
    return list(cases), tallies
