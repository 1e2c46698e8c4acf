"""Write the simulated skill, and say how a repair of it ended."""

import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

from benchmarks.noisy import world


@dataclass(frozen=True)
class Ending:
    passed: bool
    committed: bool
    mended: bool
    harm_kept: bool
    runs: int
    waits: int

    @classmethod
    def of(cls, simulated: world.World, status: str, skill: str, runs: int, waits: int) -> "Ending":
        return cls(
            status == "passed", skill != world.SKILL, simulated.is_mended(skill), world.HARM in skill, runs, waits
        )


def write_skill(root: Path, engine_arguments: list[str]) -> Path:
    (root / "evals/cases").mkdir(parents=True)
    (root / "SKILL.md").write_text(world.SKILL)
    for case, checks in world.CHECKS.items():
        written = {"input": {"prompt": f"Handle request {case}."}, "expect": {"must_contain": checks}}
        (root / f"evals/cases/{case}.yaml").write_text(yaml.safe_dump(written))
    local = {"command": sys.executable, "args": ["-SI", world.__file__, *engine_arguments, "${input_file}"]}
    suite = {
        "schema_version": "v1alpha1",
        "environment": {"type": "none"},
        "engine": {"name": "noisy", "custom": {"transport": "local", "response_format": "text", "local": local}},
        # One at a time, so that a seed always gives the same repair.
        "cases": {"files": [f"evals/cases/{case}.yaml" for case in world.CASES], "parallelism": 1},
    }
    (root / "evals/eval.yaml").write_text(yaml.safe_dump(suite))
    return root
