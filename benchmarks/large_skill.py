"""What one accepted `upper try` costs for a skill with a large asset, and for one with an ignored node_modules.

    python benchmarks/large_skill.py [--megabytes N] [--files N] [--repeats N] [--only asset|modules]

The engine returns at once, so upper's own share is as large as it can be. The targets are at most 400 MB of memory
for a 200 MB asset, and at most 4 times the plain skill's CPU time for 5,000 ignored files.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from large_repository import PATCH, build, git, write

MEMORY_TARGET_MB = 400
CPU_TARGET = 4.0
FILES_PER_PACKAGE = 10
_BLOCK_BYTES = 512


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    memory_mb: float
    written_mb: float


def with_asset(skill: Path, megabytes: int) -> Path:
    """Commit a file that does not compress."""
    (skill / "assets").mkdir()
    with (skill / "assets/model.bin").open("wb") as file:
        for _ in range(megabytes):
            file.write(os.urandom(10**6))
    git(skill, "add", "--all")
    git(skill, "commit", "--quiet", "--message=Add the asset")
    return skill


def with_modules(skill: Path, files: int) -> Path:
    write(skill / ".gitignore", "node_modules/\n")
    git(skill, "add", "--all")
    git(skill, "commit", "--quiet", "--message=Ignore the packages")
    for number in range(files):
        code = f"module.exports.value{number} = () => {number};\n" * 40
        write(skill / f"node_modules/package-{number // FILES_PER_PACKAGE}/lib/{number}.js", code)
    return skill


def one_try(skill: Path, patch: Path) -> Cost:
    """Measure upper with all that it starts, from no state and no branch. Memory is the largest process's peak."""
    command = [sys.executable, "-m", "upper", "try", str(skill), "--patch", str(patch), "--json"]
    with tempfile.TemporaryFile() as out:
        child = subprocess.Popen(command, cwd=skill, stdout=out, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = status
        out.seek(0)
        answer = json.load(out)
    if status:
        sys.exit(f"the patch was not accepted: {answer}")
    git(skill, "branch", "-D", answer["branch"])
    shutil.rmtree(skill.with_name("greet-workspace"))
    peak_bytes = usage.ru_maxrss if sys.platform == "darwin" else usage.ru_maxrss * 1024
    return Cost(usage.ru_utime + usage.ru_stime, peak_bytes / 10**6, usage.ru_oublock * _BLOCK_BYTES / 10**6)


def measure_asset(folder: Path, patch: Path, megabytes: int) -> bool:
    cost = one_try(with_asset(build(folder / "asset", 0), megabytes), patch)
    print(f"{megabytes} MB asset: {cost.memory_mb:.0f} MB of memory (target {MEMORY_TARGET_MB}), ", end="")
    print(f"{cost.written_mb:.0f} MB written, {cost.cpu_seconds:.1f} s of CPU")
    return cost.memory_mb <= MEMORY_TARGET_MB


def measure_modules(folder: Path, patch: Path, files: int, repeats: int) -> bool:
    plain = build(folder / "plain", 0)
    crowded = with_modules(build(folder / "modules", 0), files)
    plain_times, crowded_times = [], []
    for _ in range(repeats):
        plain_times.append(one_try(plain, patch).cpu_seconds)
        crowded_times.append(one_try(crowded, patch).cpu_seconds)
    base, cost = statistics.median(plain_times), statistics.median(crowded_times)
    print(f"{files:,} ignored files: {cost:.2f} s of CPU against {base:.2f} s, ", end="")
    print(f"ratio {cost / base:.1f} (target {CPU_TARGET:g}), median of {repeats}")
    return cost / base <= CPU_TARGET


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--files", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=("asset", "modules"))
    arguments = parser.parse_args()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    met = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        patch = folder / "patch.diff"
        write(patch, PATCH)
        if arguments.only != "modules":
            met.append(measure_asset(folder, patch, arguments.megabytes))
        if arguments.only != "asset":
            met.append(measure_modules(folder, patch, arguments.files, arguments.repeats))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
