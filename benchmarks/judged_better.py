"""How often `--improve` and `--accept net` accept a patch, on simulated judges and suites.

python benchmarks/judged_better.py [--patches N]

The judging in both orders, the control for length and the tests are upper's own. Only the judge and the agent
are simulated.
"""

import argparse
import random
from collections.abc import Callable
from statistics import fmean

from upper.improve.better import decide_better
from upper.improve.judge import Prefer, Preference, judge_outputs
from upper.improve.net import is_proven, measure_net_gain
from upper.improve.pairs import Output, Winner
from upper.results.trial import Trial

MakeJudge = Callable[[random.Random], Prefer]
"""Gives the judge of one request."""


def _picks(first: bool) -> Preference:
    return Preference(reason="", better="A" if first else "B")


def favours_first(share: float) -> MakeJudge:
    return lambda chance: lambda first, second: _picks(chance.random() < share)


def new_wins(wins: float, losses: float) -> MakeJudge:
    """Each request is won, lost, or decided by the order alone."""

    def make(chance: random.Random) -> Prefer:
        draw = chance.random()
        if draw >= wins + losses:
            return lambda first, second: _picks(True)
        winner = "new" if draw < wins else "old"
        return lambda first, second: _picks(first.reply.startswith(winner))

    return make


def favours_longer(share: float) -> MakeJudge:
    def make(chance: random.Random) -> Prefer:
        return lambda first, second: _picks((len(first.reply) > len(second.reply)) == (chance.random() < share))

    return make


JUDGES: list[tuple[str, MakeJudge, int]] = [
    ("No difference; the judge favours the first answer 70% of the time", favours_first(0.7), 1),
    ("No difference; every request is won or lost by luck", new_wins(0.5, 0.5), 1),
    ("Only twice as long; the judge favours the longer answer 80% of the time", favours_longer(0.8), 2),
    ("Only twice as long; the judge always favours the longer answer", favours_longer(1), 2),
    ("The new version wins 85% and loses 15%", new_wins(0.85, 0.15), 1),
    ("The new version wins 85% and loses 15%, and is twice as long", new_wins(0.85, 0.15), 2),
    ("The new version wins 85% and ties 15%", new_wins(0.85, 0), 1),
    ("The new version wins 60%, ties 30% and loses 10%", new_wins(0.6, 0.1), 1),
    ("The new version wins 65% and loses 35%", new_wins(0.65, 0.35), 1),
]
SUITES = [
    ("40 cases; no difference, and each passes half the time", 40, 0.25, 0.25),
    ("40 cases; 35% are mended and 8% broken", 40, 0.35, 0.08),
    ("40 cases; 20% are mended and 8% broken", 40, 0.2, 0.08),
    ("100 cases; 20% are mended and 8% broken", 100, 0.2, 0.08),
]


def judge_patch(make_judge: MakeJudge, growth: int, chance: random.Random) -> tuple[bool, int]:
    """Return whether the patch is accepted, and the agent runs that it took."""
    old, new = Output(reply="old " * 50), Output(reply="new " * 50 * growth)
    runs = 0

    def compare(numbers: range) -> list[Winner | None]:
        nonlocal runs
        runs += 2 * len(numbers)
        return [judge_outputs(make_judge(chance), old, new).winner for _ in numbers]

    accepted, _ = decide_better(compare)
    return accepted, runs


def net_patch(cases: int, mended: float, broken: float, chance: random.Random) -> bool:
    passes, fails = Trial(case_id="", status="PASS"), Trial(case_id="", status="FAIL")
    moves = [(fails, passes), (passes, fails), (passes, passes)]
    old, new = {}, {}
    for case in map(str, range(cases)):
        old[case], new[case] = chance.choices(moves, [mended, broken, 1 - mended - broken])[0]
    return is_proven(measure_net_gain(old, new))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patches", type=int, default=4000, help="for each row")
    patches = parser.parse_args().patches
    chance = random.Random(0)
    print("| Simulated judge | Accepted | Agent runs, mean | Most |\n|---|---|---|---|")
    for label, make_judge, growth in JUDGES:
        accepted, runs = zip(*(judge_patch(make_judge, growth, chance) for _ in range(patches)), strict=True)
        print(f"| {label} | {fmean(accepted):.1%} | {fmean(runs):.0f} | {max(runs)} |")
    print("\n| Simulated suite | Accepted by `--accept net` |\n|---|---|")
    for label, cases, mended, broken in SUITES:
        print(f"| {label} | {fmean(net_patch(cases, mended, broken, chance) for _ in range(patches)):.1%} |")


if __name__ == "__main__":
    main()
