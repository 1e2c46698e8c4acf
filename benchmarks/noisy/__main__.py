"""Whole repairs of a noisy suite, with a scripted fixer.

python -m benchmarks.noisy [SITUATION...] [--repairs N] [--through-command] [--first-seed N]
"""

import argparse
from collections.abc import Callable, Sequence
from statistics import mean, median

from benchmarks.noisy.in_process import Simulation
from benchmarks.noisy.stage import Ending
from benchmarks.noisy.through_command import repair_through_command
from benchmarks.noisy.world import SITUATIONS
from upper.system.files import scratch_dir

NAMES = {
    "healthy": "A healthy skill",
    "faults": "Four faults",
    "harm": "Four faults and a harmful edit",
    "unmended": "Four faults, one left unmended",
    "coin": "One check at 50%, seen to fail",
}
Figures = dict[str, float]
TARGETS: dict[str, Callable[[Figures], bool]] = {
    "healthy": lambda it: it["passed"] >= 0.9 and it["runs"] <= 16 and it["committed"] <= 0.02,
    "faults": lambda it: it["passed"] >= 0.9 and it["runs"] <= 45 and it["waits"] <= 6,
    "harm": lambda it: it["harm_kept"] <= 0.15 and it["mended"] >= 0.75 and it["runs"] <= 110,
    "unmended": lambda it: it["passed"] == 0,
    "coin": lambda it: it["passed"] <= 0.2,
}


def figures_of(endings: Sequence[Ending]) -> Figures:
    return {
        "passed": mean(ending.passed for ending in endings),
        "committed": mean(ending.committed for ending in endings),
        "mended": mean(ending.mended and not ending.harm_kept for ending in endings),
        "harm_kept": mean(ending.harm_kept for ending in endings),
        "runs": median(ending.runs for ending in endings),
        "waits": median(ending.waits for ending in endings),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("situations", nargs="*", default=SITUATIONS, metavar="|".join(SITUATIONS))
    parser.add_argument("--repairs", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--through-command", action="store_true", help="run `upper fix` itself, which is far slower")
    options = parser.parse_args()
    print("| Situation | `passed` | Committed | Mended, no harm | Harm kept | Runs | Waits | Target |")
    print("|---|---|---|---|---|---|---|---|")
    missed = 0
    with scratch_dir() as folder:
        repair = repair_through_command if options.through_command else Simulation(folder).repair
        seeds = range(options.first_seed, options.first_seed + options.repairs)
        for situation in options.situations:
            figures = figures_of([repair(situation, seed) for seed in seeds])
            met = TARGETS[situation](figures)
            missed += not met
            shares = [f"{figures[name]:.1%}" for name in ("passed", "committed", "mended", "harm_kept")]
            cells = [NAMES[situation], *shares, f"{figures['runs']:g}", f"{figures['waits']:g}"]
            print(f"| {' | '.join(cells)} | {'met' if met else 'MISSED'} |", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    raise SystemExit(main())
