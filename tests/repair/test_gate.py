import random
from collections import Counter
from fractions import Fraction
from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from upper.repair.gate import checks_not_passed, prove_gain, prove_no_harm
from upper.results.exact import p_value
from upper.results.trial import Check, Trial

SCORES = st.lists(st.integers(0, 3), max_size=3)
STRATA = st.lists(st.tuples(SCORES, SCORES), max_size=2)
RATES = st.lists(st.sampled_from([0, 0.3, 0.7, 1]), min_size=2, max_size=2)
SPECIAL = {
    "E": {"status": "ERROR", "fault": "rate_limit", "error": "429 slow down"},
    "T": {"status": "ERROR", "fault": "timeout", "began_work": True},
    "S": {"status": "SKIP"},
    "P": {"status": "PASS"},
    "F": {"status": "FAIL"},
}


def trial(case, marks):
    """A digit `-` (not evaluated) or `?` (kept from the judge) for each check, or a letter of SPECIAL."""
    if marks in SPECIAL:
        return Trial(case_id=case, **SPECIAL[marks])
    checks = [
        Check(id=f"secret-{n}", text="secret", passed={"1": True, "0": False}.get(m), unseen=m == "?")
        for n, m in enumerate(marks)
    ]
    return Trial(case_id=case, status="PASS" if set(marks) == {"1"} else "FAIL", checks=checks)


def run_gate(sample, cases, failing, **options):
    return prove_gain(sample, cases, {case: checks_not_passed(first) for case, first in failing.items()}, **options)


class Scripted:
    """By case, the old and the new side's results. They are given in turn, and the last one repeats."""

    def __init__(self, **cases):
        self.cases, self.batches, self.served = cases, [], Counter()

    def __call__(self, draws):
        self.batches.append(list(draws))
        return [trial(draw.case, self._next(draw)) for draw in draws]

    def _next(self, draw):
        script = self.cases[draw.case][draw.side == "new"].split()
        self.served[draw.side, draw.case] += 1
        return script[min(self.served[draw.side, draw.case], len(script)) - 1]

    def gate(self, **options):
        first = {case: trial(case, old.split()[-1]) for case, (old, _) in self.cases.items()}
        failing = options.pop("failing", {case: t for case, t in first.items() if t.measured and not t.passed})
        return run_gate(self, list(self.cases), failing, **options)


def noisy_gate(rates, seed, **options):
    draws = []

    def sample(batch):
        draws.extend(batch)
        chances = [random.Random(f"{seed} {draw}") for draw in batch]
        return [
            trial(draw.case, "".join("01"[chance.random() < rate] for rate in rates[draw.case][draw.side == "new"]))
            for draw, chance in zip(batch, chances, strict=True)
        ]

    first = next(iter(rates))
    return run_gate(sample, list(rates), {first: trial(first, "0" * len(rates[first][0]))}, **options), draws


@given(STRATA)
def test_the_p_value_is_the_share_of_all_deals(strata):
    deals = list(product(*(combinations(ahead + behind, len(ahead)) for ahead, behind in strata)))
    observed = sum(sum(ahead) for ahead, _ in strata)
    assert p_value(strata) == Fraction(sum(sum(map(sum, deal)) >= observed for deal in deals), len(deals))


@given(st.lists(st.integers(0, 2), min_size=6, max_size=6), st.fractions(0, 1))
def test_chance_reaches_a_level_no_more_often_than_that_level(scores, level):
    deals = [
        ([scores[n] for n in deal], [scores[n] for n in range(6) if n not in deal])
        for deal in combinations(range(6), 3)
    ]
    assert sum(p_value([deal]) <= level for deal in deals) <= level * len(deals)


def test_known_values():
    assert p_value([([1, 1, 1, 0], [1, 0, 0, 0])]) == Fraction(17, 70)  # Fisher's lady tasting tea
    assert p_value([([1, 1], [0, 0])] * 3) == Fraction(1, 216)
    assert p_value([([9, 9], [0, 0])]) == p_value([([1, 1], [0, 0])])
    assert p_value([([1] * 5, [1] * 5), ([0] * 2, [0] * 2)]) == 1


@given(st.integers(1, 8), st.integers(0, 8))
def test_a_steady_fix_is_accepted_in_three_batches_and_few_runs(failing, passing):
    engine = Scripted(**{f"c{n}": ("0" if n < failing else "1", "1") for n in range(failing + passing)})
    result = engine.gate()
    assert (result.verdict, result.reason) == ("accepted", "gain")
    assert engine.served.total() <= (2 if failing + passing <= 12 else 1) * (failing + passing) + 12
    assert len(engine.batches) <= 3
    assert all(engine.served["new", case] for case in engine.cases)


def test_a_useless_patch_costs_two_runs_of_each_failing_case():
    engine = Scripted(a=("01", "01"), b=("0", "0"), c=("1", "1"))
    result = engine.gate()
    assert (result.verdict, result.reason, result.cases) == ("rejected", "no_gain", ["a", "b"])
    assert engine.served == {("new", "a"): 2, ("new", "b"): 2}


FIXED = ("0", "1")


@pytest.mark.parametrize(
    ("cases", "verdict", "reason", "named"),
    [
        pytest.param({"a": ("00", "10")}, "accepted", "gain", "a", id="one of two faults"),
        pytest.param({"a": ("F", "P")}, "accepted", "gain", "a", id="only a verdict"),
        pytest.param({"a": ("0-", "11")}, "accepted", "gain", "a", id="a check that was not evaluated"),
        pytest.param({"a": ("T", "1")}, "accepted", "gain", "a", id="a timeout mended"),
        pytest.param({"a": ("0", "0 1")}, "accepted", "gain", "a", id="an unlucky first screen"),
        pytest.param({"a": ("0", "1 0")}, "rejected", "no_gain", "a", id="a lucky screen"),
        pytest.param({"a": ("0", "1 1 0")}, "inconclusive", "no_gain", "a", id="a small lead"),
        pytest.param({"a": FIXED, "b": FIXED, "c": ("1", "0")}, "rejected", "regression", "c", id="a third broken"),
        pytest.param({"a": FIXED, "b": ("1", "0"), "c": ("1", "T")}, "rejected", "regression", "bc", id="two broken"),
        pytest.param({"a": ("01", "10")}, "rejected", "regression", "a", id="harm inside the target"),
        pytest.param({"a": FIXED, "b": ("01", "00")}, "rejected", "regression", "b", id="harm in a failing case"),
        pytest.param({"a": FIXED, "b": ("01", "0")}, "rejected", "regression", "b", id="a check gone missing"),
        pytest.param({"a": ("00", "1?")}, "rejected", "regression", "a", id="a failing check hidden from the judge"),
        pytest.param({"a": ("0?", "1?")}, "accepted", "gain", "a", id="a check that the judge never saw"),
        pytest.param({"a": FIXED, "b": ("1", "0 1")}, "accepted", "gain", "a", id="bad luck elsewhere"),
        pytest.param({"a": FIXED, "b": ("0", "0")}, "accepted", "gain", "a", id="another cause remains"),
        pytest.param({"a": ("E 0", "E E 1"), "b": ("1", "E 1")}, "accepted", "gain", "a", id="errors redrawn"),
        pytest.param({"a": ("0", "E")}, "inconclusive", "environment", "a", id="no score with the patch"),
        pytest.param({"a": FIXED, "b": ("E", "0")}, "inconclusive", "environment", "b", id="no score without it"),
        pytest.param({"a": FIXED, "b": ("S", "S")}, "accepted", "gain", "a", id="skipped on both sides"),
        pytest.param({"a": FIXED, "b": ("1", "S")}, "inconclusive", "environment", "b", id="skipped by the patch"),
        pytest.param({"a": ("1", "1")}, "rejected", "no_gain", "", id="nothing fails"),
    ],
)
def test_verdicts(cases, verdict, reason, named):
    result = Scripted(**cases).gate()
    assert (result.verdict, result.reason, result.cases) == (verdict, reason, list(named))
    assert "secret" not in result.detail


def test_errors_of_the_old_skill_are_no_gain():
    result = Scripted(a=("E", "1")).gate(failing={"a": trial("a", "0")})
    assert (result.verdict, result.reason) == ("inconclusive", "environment")
    assert "429 slow down" in result.detail


def test_a_case_that_the_old_skill_failed_once_is_still_protected():
    result = Scripted(a=FIXED, b=("1", "0")).gate(failing={case: trial(case, "0") for case in "ab"})
    assert (result.reason, result.cases) == ("regression", ["b"])
    assert "0 of 5 runs with the patch and 5 of 5 without (p = 0.004)" in result.detail


def test_the_detail_gives_counts_and_p():
    assert "100% of the time with the patch and 0% without (p = 0.004)" in Scripted(a=("F", "P")).gate().detail


def test_more_rounds_settle_an_inconclusive_patch():
    slow = {"a": ("0", "1 1" + " 0" * 9 + " 1")}
    assert Scripted(**slow).gate().verdict == "inconclusive"
    assert Scripted(**slow).gate(extra_rounds=10).verdict == "accepted"


def test_no_harm_alone_is_one_batch():
    engine = Scripted(a=("1", "1"), b=("1", "1"))
    assert prove_no_harm(engine, ["a", "b"]).reason == "no_harm"
    assert [len(batch) for batch in engine.batches] == [4]
    assert prove_no_harm(Scripted(a=("1", "0")), ["a"]).reason == "regression"
    assert prove_no_harm(Scripted(a=("0", "0")), ["a"]).reason == "no_harm"


@given(st.lists(st.tuples(RATES, RATES), min_size=1, max_size=4), st.integers(0, 99))
def test_the_gate_replays_and_never_asks_twice(rates, seed):
    rates = {f"c{n}": pair for n, pair in enumerate(rates)}
    result, draws = noisy_gate(rates, seed)
    assert len(set(draws)) == len(draws)
    longer, more = noisy_gate(rates, seed, extra_rounds=2)
    if result.verdict == "inconclusive":
        assert more[: len(draws)] == draws != more
    else:
        assert (longer, more) == (result, draws)
    if result.verdict == "accepted":
        assert {draw.case for draw in draws if draw.side == "new"} == set(rates)


@pytest.mark.parametrize(("old", "new", "least", "most"), [(0.6, 0.6, 0, 4), (0.05, 0.95, 190, 200)])
def test_how_often_a_noisy_patch_is_accepted(old, new, least, most):
    accepted = sum(noisy_gate({"a": ([old], [new])}, seed)[0].verdict == "accepted" for seed in range(200))
    assert least <= accepted <= most


def test_a_refusal_names_only_the_checks_that_drove_it():
    result = prove_no_harm(Scripted(a=("1", "0"), b=("1", "0"), trivial=("1 0", "0")), ["a", "b", "trivial"])
    assert result.detail.count("passed 0 of 3 runs with the patch and 3 of 3 without") == 2
    assert "trivial" not in result.detail and "(p = 0.0025)" in result.detail
    assert (result.reason, result.cases, list(result.harmed)) == ("regression", ["a", "b"], ["a", "b", "trivial"])
