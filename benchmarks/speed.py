"""What upper adds to the cost of running trials, as ratios within one run.

    python benchmarks/speed.py [--repeats N] [start-up] [instant] [waiting] [scale]

Each figure is the median of its repeats. "Start-up aside" takes off the time of the same command on one instant case.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

UPPER = [sys.executable, "-m", "upper"]
MODEL_SDKS = {"anthropic", "openai", "mistralrs"}
ENGINE = """\
import json, sys, time
json.load(open(sys.argv[2]))
time.sleep(float(sys.argv[1]))
print(json.dumps({"exit_code": 0, "final_message": "hello"}))
"""


@dataclass(frozen=True)
class Measure:
    seconds: float
    megabytes: float


@dataclass(frozen=True)
class Row:
    work: str
    target: str
    measured: str
    holds: bool


class Bench:
    def __init__(self, folder: Path, repeats: int) -> None:
        self.folder, self.repeats = folder, repeats
        (folder / "engine.py").write_text(ENGINE)
        (folder / "input.json").write_text("{}")

    def engine(self, wait: float, input_file: str) -> list[str]:
        return [sys.executable, str(self.folder / "engine.py"), str(wait), input_file]

    def skill(self, cases: int, wait: float = 0) -> Path:
        root = Path(tempfile.mkdtemp(dir=self.folder)) / "greet"
        (root / "evals" / "cases").mkdir(parents=True)
        (root / "SKILL.md").write_text("---\nname: greet\ndescription: Use to greet.\n---\nSay hello.\n")
        files = [f"evals/cases/case-{number}.yaml" for number in range(cases)]
        for name in files:
            (root / name).write_text(f"input:\n  prompt: Greet {name}.\nexpect:\n  must_contain: [hello]\n")
        command, *args = self.engine(wait, "${input_file}")
        custom = {"transport": "local", "local": {"command": command, "args": args}}
        suite = {
            "schema_version": "v1alpha1",
            "environment": {"type": "none"},
            "engine": {"name": "instant", "custom": custom},
            "cases": {"files": files},
        }
        (root / "evals" / "eval.yaml").write_text(json.dumps(suite, indent=1))
        return root

    def upper(self, *arguments: object) -> Measure:
        started = time.perf_counter()
        with subprocess.Popen([*UPPER, *map(str, arguments)], cwd=self.folder, stdout=subprocess.DEVNULL) as child:
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            raise SystemExit(f"upper {arguments[0]} exited with code {child.returncode}")
        kilobytes = usage.ru_maxrss / 1024 if sys.platform == "darwin" else usage.ru_maxrss
        return Measure(time.perf_counter() - started, kilobytes / 1024)

    def run(self, cases: int, parallelism: int, wait: float = 0) -> Measure:
        return self.upper("run", self.skill(cases, wait), "--parallelism", parallelism)

    def without_start_up(self, cases: int, parallelism: int, wait: float = 0) -> float:
        start_up = self.run(1, 1).seconds - self.bare_pool(1, 1)
        return self.run(cases, parallelism, wait).seconds - start_up

    def bare_pool(self, count: int, parallelism: int, wait: float = 0) -> float:
        argv = self.engine(wait, str(self.folder / "input.json"))
        started = time.perf_counter()
        with ThreadPoolExecutor(parallelism) as pool:
            list(pool.map(lambda _: subprocess.run(argv, capture_output=True, check=True), range(count)))
        return time.perf_counter() - started

    def median(self, measure: Callable[[], float]) -> float:
        return statistics.median(measure() for _ in range(self.repeats))

    def imported(self, *arguments: object) -> set[str]:
        argv = [sys.executable, "-X", "importtime", "-m", "upper", *map(str, arguments)]
        log = subprocess.run(argv, cwd=self.folder, capture_output=True, text=True, check=True).stderr
        return {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}


def start_up(bench: Bench) -> Row:
    skill = bench.skill(1)
    sdks = MODEL_SDKS & (bench.imported("--help") | bench.imported("validate", skill) | bench.imported("run", skill))
    seconds = bench.median(lambda: bench.upper("--help").seconds)
    measured = f"{', '.join(sorted(sdks)) or 'no SDK'}; {seconds:.2f} s"
    work, target = "`--help`, `validate`, `run` on a custom engine", "no model SDK; `--help` within 0.3 s"
    return Row(work, target, measured, not sdks and seconds <= 0.3)


def instant(bench: Bench) -> Row:
    ratio = bench.median(lambda: bench.without_start_up(200, 4) / bench.bare_pool(200, 4))
    return Row("200 instant trials, 4 at a time", "1.5 times a bare pool", f"{ratio:.2f} times", ratio <= 1.5)


def waiting(bench: Bench) -> Row:
    ratio = bench.median(lambda: bench.without_start_up(64, 32, wait=2) / 4)
    bare = bench.median(lambda: bench.bare_pool(64, 32, wait=2) / 4)
    measured = f"{ratio:.2f} times (a bare pool: {bare:.2f})"
    return Row("64 trials of 2 s, 32 at a time", "1.35 times the ideal 4 s", measured, ratio <= 1.35)


def scale(bench: Bench) -> Row:
    pairs = [(bench.run(200, 4), bench.run(2000, 4)) for _ in range(bench.repeats)]
    ratio = statistics.median(large.seconds / small.seconds for small, large in pairs)
    peak = max(large.megabytes for _, large in pairs)
    measured = f"{ratio:.1f} times; {peak:.0f} MB"
    return Row("2,000 cases against 200", "11 times; under 300 MB", measured, ratio <= 11 and peak < 300)


def main() -> int:
    rows = {"start-up": start_up, "instant": instant, "waiting": waiting, "scale": scale}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", help="default: all")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    if set(arguments.rows) - set(rows):
        parser.error(f"the rows are {', '.join(rows)}")
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, Python {sys.version.split()[0]}\n")
    print("| Work | Target (at most) | Measured | Holds |\n|---|---|---|---|")
    results = []
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), arguments.repeats)
        bench.run(1, 1)  # Compiles the bytecode.
        for name in arguments.rows or rows:
            results.append(row := rows[name](bench))
            print(f"| {row.work} | {row.target} | {row.measured} | {'yes' if row.holds else 'no'} |", flush=True)
    return 0 if all(row.holds for row in results) else 1


if __name__ == "__main__":
    sys.exit(main())
