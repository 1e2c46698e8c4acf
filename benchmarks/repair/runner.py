"""Run methods on tasks, and keep each score as it comes so that the same command goes on after a stop."""

import json
import shutil
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path

from benchmarks.repair.score import Result, Score, score
from benchmarks.repair.stage import Stage
from benchmarks.repair.task import Task
from upper.evaluate.budget import Budget, Limits
from upper.evaluate.options import TrialOptions
from upper.skill.diff import unified_diff
from upper.system.errors import UpperError
from upper.system.files import scratch_dir, write_atomic, write_json

METHODS = ("upper", "rewrite", "gepa")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What a score depends on."""

    fixer: str | None = None
    model: str | None = None
    engine: str | None = None
    max_runs: int = 60
    hidden_repeats: int = 1

    def stage(self, task: Task, folder: Path) -> Stage:
        return Stage.prepare(task, folder, TrialOptions(fixer=self.fixer, model=self.model), self.engine)


def claim(output: Path, settings: Settings) -> None:
    """Scores that were taken under other settings must not end up in one table."""
    file = output / "settings.json"
    if file.exists() and (stored := json.loads(file.read_text(encoding="utf-8"))) != asdict(settings):
        raise UpperError(f"these scores were taken with {stored}; give another --output", file)
    write_json(file, asdict(settings))


def score_once(task: Task, method: str, settings: Settings, output: Path) -> Score:
    folder = output / task.name / method
    if (folder / "score.json").exists():
        return Score.model_validate_json((folder / "score.json").read_bytes())
    shutil.rmtree(folder, ignore_errors=True)
    with scratch_dir() as scratch:
        stage = settings.stage(task, scratch)
        result: Result = import_module(f"benchmarks.repair.methods.{method}").repair(
            stage, Limits(max_runs=settings.max_runs)
        )
        write_atomic(folder / "patch.diff", unified_diff(task.shipped(), result.files))
        for report in scratch.glob("project/*-workspace/fix-*/report.*"):
            shutil.copy(report, folder)
        scored = score(task, method, result, _hidden_passes(stage, result, settings.hidden_repeats))
    write_json(folder / "score.json", scored.model_dump())
    return scored


def _hidden_passes(stage: Stage, result: Result, repeats: int) -> list[bool]:
    trials = [trial for _ in range(repeats) for trial in stage.run(result.files, stage.task.hidden, Budget())]
    if broken := next((trial for trial in trials if not trial.measured), None):
        raise UpperError(f"the hidden case {broken.case_id} could not be run: {broken.error}")
    return [trial.passed for trial in trials]


def unsoundness(task: Task, settings: Settings) -> list[str]:
    """Where the task does not behave as it says. A sound task gives nothing."""
    with scratch_dir() as scratch:
        stage = settings.stage(task, scratch)
        versions = [("as shipped", task.shipped(), False, not task.mendable)]
        if task.repair:
            versions.append(("with the reference repair", task.repaired(), not task.unmendable, True))
        problems = []
        for version, files, *should_pass in versions:
            for kind, cases, expected in zip(
                ("visible", "hidden"), (task.visible, task.hidden), should_pass, strict=True
            ):
                trials = stage.run(files, cases, Budget())
                problems += [f"{version}, {trial.case_id}: {trial.error}" for trial in trials if not trial.measured]
                failed = [f"{trial.case_id} ({trial.response!r})" for trial in trials if not trial.passed]
                if expected == bool(failed):
                    problems.append(f"{version}, {kind} cases that fail: {', '.join(failed) or 'none'}")
        return problems
