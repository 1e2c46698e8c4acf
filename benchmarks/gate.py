"""The real gate against simulated engines with known pass rates, and GEPA on the same useless proposals.

python benchmarks/gate.py [--repeats N] [--gepa-repeats N] [--seed N]
"""

import argparse
import math
import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import mean

from upper.repair.gate import Draw, checks_not_passed, prove_gain
from upper.results.trial import Check, Trial

Rates = dict[str, list[float]]
"""By case, the chance that each of its checks passes. A case passes when all of them do."""
PROPOSALS = 5
SIZES = (3, 10, 30)


@cache
def trial_of(case: str, results: tuple[bool, ...]) -> Trial:
    checks = [Check(id=f"{case}/{number}", text="", passed=passed) for number, passed in enumerate(results)]
    return Trial(case_id=case, status="PASS" if all(results) else "FAIL", checks=checks)


@dataclass
class Engine:
    old: Rates
    new: Rates
    chance: random.Random
    runs: int = 0

    def run(self, rates: Rates, case: str) -> Trial:
        self.runs += 1
        return trial_of(case, tuple(self.chance.random() < rate for rate in rates[case]))

    def sample(self, draws: Sequence[Draw]) -> list[Trial]:
        return [self.run(self.old if draw.side == "old" else self.new, draw.case) for draw in draws]

    def first_run(self) -> dict[str, list[str]]:
        """A repair starts only from a run in which something fails."""
        while True:
            self.runs = 0
            trials = {case: self.run(self.old, case) for case in self.old}
            if failing := {case: checks_not_passed(trial) for case, trial in trials.items() if not trial.passed}:
                return failing


@dataclass
class Figures:
    verdicts: Counter[str]
    runs: list[int]

    def share(self, verdict: str = "accepted") -> float:
        return self.verdicts[verdict] / len(self.runs)


def repairs(old: Rates, new: Rates, repeats: int, seed: str, patches: int = 1, extra_rounds: int = 0) -> Figures:
    """Each repair is a first run, then the same patch offered until it is accepted or `patches` are spent."""
    figures = Figures(Counter(), [])
    chance = random.Random(seed)
    for _ in range(repeats):
        engine = Engine(old, new, chance)
        failing = engine.first_run()
        for _ in range(patches):
            result = prove_gain(engine.sample, list(old), failing, extra_rounds=extra_rounds)
            if result.verdict == "accepted":
                break
        figures.verdicts[result.verdict] += 1
        figures.runs.append(engine.runs)
    return figures


def suite(*rates: float) -> Rates:
    return {f"case-{number}": [rate] for number, rate in enumerate(rates)}


def gepa_repairs(size: int, repeats: int, seed: str) -> Figures:
    """GEPA with its defaults and the cases as training and validation set. It accepts if it returns another skill."""
    import gepa

    chance = random.Random(seed)
    figures = Figures(Counter(), [])

    class Useless:
        proposals = runs = 0

        def evaluate(self, batch, candidate, capture_traces=False):
            self.runs += len(batch)
            scores = [float(chance.random() < 0.6) for _ in batch]
            return gepa.EvaluationBatch(scores, scores, scores if capture_traces else None)

        def make_reflective_dataset(self, candidate, eval_batch, components_to_update):
            return {"skill": [{"score": score} for score in eval_batch.scores]}

        def propose_new_texts(self, candidate, reflective_dataset, components_to_update):
            self.proposals += 1
            return {"skill": f"rewording {self.proposals}"}

        def is_spent(self, state):
            return self.proposals >= PROPOSALS

        def log(self, message):
            pass

    for _ in range(repeats):
        adapter = Useless()
        start = {"skill": "original"}
        cases = list(range(size))
        options = {"stop_callbacks": adapter.is_spent, "logger": adapter, "seed": chance.getrandbits(32)}
        result = gepa.optimize(start, cases, adapter=adapter, **options)
        figures.verdicts["rejected" if result.best_candidate == start else "accepted"] += 1
        figures.runs.append(adapter.runs)
    return figures


def percent(figures: Figures) -> str:
    """With the half-width of a 95% interval."""
    share = figures.share()
    margin = 1.96 * math.sqrt(share * (1 - share) / len(figures.runs))
    return f"{share:.1%} ± {100 * margin:.1f}" if margin else f"{share:.0%}"


Row = tuple[str, str, str, bool]
"""The situation, its target, what was measured, and whether that meets the target."""


def row(name: str, figures: Figures, target: str = "none", meets: Callable[[float], bool] = lambda _: True) -> Row:
    measured = f"{percent(figures)} | {figures.share('inconclusive'):.0%} | {mean(figures.runs):.0f}"
    return name, target, measured, meets(figures.share())


def noisy_rows(repeats: int, gepa_repeats: int, seed: int) -> Iterator[Row]:
    def measure(old: Rates, new: Rates, **options: int) -> Figures:
        return repairs(old, new, repeats, f"{seed} {old} {new}", **options)

    for size in SIZES:
        rates, name = suite(*[0.6] * size), f"{PROPOSALS} useless patches, {size} cases at 60%"
        yield row(name, measure(rates, rates, patches=PROPOSALS), "at most 5%", lambda share: share <= 0.05)
        if gepa_repeats:
            yield row(f"GEPA 0.1.4, {name}", gepa_repairs(size, gepa_repeats, f"{seed} {size}"))
    two = measure(suite(0.1, 0.1, *[0.95] * 4), suite(0.9, 0.9, *[0.95] * 4))
    yield row("2 of 6 cases from 10% to 90%, the rest at 95%", two, "at least 85%", lambda share: share >= 0.85)
    one = measure({"case": [0.05, *[0.85] * 4]}, {"case": [0.95, *[0.85] * 4]})
    yield row("One criterion in five from 5% to 95%, the others at 85%", one, "at least 85%", lambda s: s >= 0.85)
    steady = measure(suite(0, 0, 1), suite(1, 1, 0))
    yield row("Mends two cases and breaks a third, steady", steady, "never", lambda share: share == 0)
    harm = measure(suite(0, 0, 0.95), suite(1, 1, 0.05))
    yield row("Mends two cases, a third falls from 95% to 5%", harm, "at most 10%", lambda share: share <= 0.1)
    half = measure(suite(0, 0, 0.95), suite(1, 1, 0.5))
    yield row("Mends two cases, a third falls from 95% to 50%", half, "at most 35%", lambda share: share <= 0.35)
    inside = measure({"case": [0.05, 0.05, 0.95]}, {"case": [0.95, 0.95, 0.05]})
    yield row("Mends two checks of a case, a third falls from 95% to 5%", inside)
    yield row("One case from 50% to 95%", measure(suite(0.5), suite(0.95)))
    yield row("The same, with 20 more rounds", measure(suite(0.5), suite(0.95), extra_rounds=20))
    yield row("Three cases from 50% to 95%", measure(suite(*[0.5] * 3), suite(*[0.95] * 3)))
    yield row("One case from 30% to 90%", measure(suite(0.3), suite(0.9)))
    yield row("One case from 50% to 70%", measure(suite(0.5), suite(0.7)))
    for others in (3, 8, 18):
        among = measure(suite(0, 0, *[0.8] * others), suite(1, 1, *[0.8] * others))
        yield row(f"Mends two cases, among {others} others at 80%", among)


def steady_rows() -> Iterator[Row]:
    """Steady engines need no repeats: every suite of 1 to 30 cases is tried with every number of failing ones."""
    shapes = [(size, failing) for size in range(1, 31) for failing in range(1, size + 1)]
    fixes, useless = [], []
    for size, failing in shapes:
        old = suite(*[0] * failing, *[1] * (size - failing))
        fixes.append((repairs(old, suite(*[1] * size), 1, ""), size))
        useless.append((repairs(old, old, 1, ""), size, failing))
    for name, per_case, sizes in (("up to 12", 3, range(1, 13)), ("13 to 30", 2, range(13, 31))):
        of_that_size = [(found, size) for found, size in fixes if size in sizes]
        accepted = mean(found.share() for found, _ in of_that_size)
        extra = max(found.runs[0] - per_case * size for found, size in of_that_size)
        measured = f"{accepted:.0%} | 0% | at most {per_case}N + {extra}"
        target = f"always, in {per_case}N + 12 runs"
        yield f"A fix of all failing cases, steady, {name} cases", target, measured, accepted == 1 and extra <= 12
    accepted = mean(found.share() for found, _, _ in useless)
    each = max((found.runs[0] - size) / failing for found, size, failing in useless)
    measured = f"{accepted:.0%} | 0% | N + {each:g} per failing case"
    yield "A useless patch, steady", "2 runs per failing case", measured, accepted == 0 and each <= 2


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=4000)
    parser.add_argument("--gepa-repeats", type=int, default=1000, help="0 leaves GEPA out")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print("| Situation | Target | Accepted | Inconclusive | Runs |\n|---|---|---|---|---|")
    missed = 0
    for rows in (steady_rows(), noisy_rows(options.repeats, options.gepa_repeats, options.seed)):
        for name, target, measured, met in rows:
            print(f"| {name} | {target}{'' if met else ' (MISSED)'} | {measured} |", flush=True)
            missed += not met
    return 1 if missed else 0


if __name__ == "__main__":
    raise SystemExit(main())
