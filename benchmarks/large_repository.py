"""The time of one accepted `upper try` in a repository of 50,000 files, against a small one.

    python benchmarks/large_repository.py [--files N] [--repeats N]

The engine returns at once, so Git's share is as large as it can be. Each figure is the median of its repeats,
and the repositories take turns. The target is a ratio of at most 2.
"""

import argparse
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET = 2.0
FILES_PER_FOLDER = 100
SKILL = "---\nname: greet\ndescription: Greets people. Use when someone asks for a greeting.\n---\n\nSay hi.\n"
PATCH = "--- a/SKILL.md\n+++ b/SKILL.md\n@@ -6 +6 @@\n-Say hi.\n+Say hello.\n"
ENGINE = "import json; print(json.dumps(dict(exit_code=0, final_message=open('SKILL.md').read())))"


def git(folder: Path, *arguments: str) -> None:
    settings = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "-c", "gc.auto=0"]
    subprocess.run(["git", *settings, *arguments], cwd=folder, check=True, capture_output=True)


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def build(folder: Path, files: int) -> Path:
    """Returns the skill. The other files all differ and are packed, as in a clone."""
    skill = folder / "skills/greet"
    cases = {name: {"input": {"prompt": f"Greet the {name} shift."}} for name in ("early", "late")}
    engine = {"transport": "local", "local": {"command": sys.executable, "args": ["-SIc", ENGINE]}}
    suite = {"engine": {"name": "instant", "custom": engine}, "cases": {"files": [f"evals/{c}.yaml" for c in cases]}}
    write(skill / "SKILL.md", SKILL)
    write(skill / "evals/eval.yaml", json.dumps(suite))
    for name, case in cases.items():
        write(skill / f"evals/{name}.yaml", json.dumps({**case, "expect": {"must_contain": ["hello"]}}))
    for number in range(files):
        write(folder / f"source/{number // FILES_PER_FOLDER}/{number}.txt", f"{number}\n")
    git(folder, "init")
    git(folder, "-c", "core.bigFileThreshold=1", "add", "--all")
    git(folder, "commit", "--quiet", "--message=Start")
    return skill


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def one_try(skill: Path, patch: Path) -> tuple[float, float]:
    """Wall and CPU seconds, from no state and no branch."""
    command = [sys.executable, "-m", "upper", "try", str(skill), "--patch", str(patch), "--json"]
    wall, cpu = time.perf_counter(), cpu_seconds()
    done = subprocess.run(command, cwd=skill, capture_output=True, text=True)
    taken = time.perf_counter() - wall, cpu_seconds() - cpu
    if done.returncode:
        sys.exit(f"the patch was not accepted:\n{done.stderr}")
    git(skill, "branch", "-D", json.loads(done.stdout)["branch"])
    shutil.rmtree(skill.with_name("greet-workspace"))
    return taken


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write(patch := folder / "patch.diff", PATCH)
        skills = [build(folder / "small", 0), build(folder / "large", arguments.files)]
        rounds = [[one_try(skill, patch) for skill in skills] for _ in range(arguments.repeats)]
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, median of {arguments.repeats}")
    ratios = []
    for index, clock in enumerate(("wall", "CPU")):
        small, large = (statistics.median(times[index] for times in side) for side in zip(*rounds, strict=True))
        ratios.append(large / small)
        print(f"{clock}: small {small:.2f} s, {arguments.files:,} files {large:.2f} s, ratio {ratios[-1]:.2f}")
    print(f"target: at most {TARGET:g}, {'met' if ratios[0] <= TARGET else 'missed'}")
    return int(ratios[0] > TARGET)


if __name__ == "__main__":
    sys.exit(main())
