"""The optimiser baseline: GEPA's `optimize_anything` on the whole skill, with its own prompt and acceptance rule."""

from collections.abc import Sequence
from typing import Any

from gepa.optimize_anything import EngineConfig, GEPAConfig, ReflectionConfig, TrackingConfig, optimize_anything
from gepa.utils import ScoreThresholdStopper

from benchmarks.repair.methods.shared import GOAL, ask_fixer, feedback, pack, rules_for, unpack
from benchmarks.repair.score import Result
from benchmarks.repair.stage import Stage
from upper.evaluate.budget import Budget, Limits
from upper.results.trial import Trial


class Quiet:
    def log(self, message: str) -> None:
        pass


def repair(stage: Stage, limits: Limits) -> Result:
    budget, shipped = Budget(limits), stage.task.shipped()
    prompts = [case.prompt for case in stage.task.visible.values()]

    def evaluate(candidate: str, example: str) -> tuple[float, dict[str, str]]:
        (trial,) = stage.run(unpack(candidate, shipped), stage.task.visible, budget, only=[example])
        return partial_credit(trial), {"Trial": feedback(stage, trial)}

    def reflect(prompt: str | Sequence[dict[str, Any]]) -> str:
        return ask_fixer(stage, budget, prompt if isinstance(prompt, str) else "\n".join(m["content"] for m in prompt))

    config = GEPAConfig(
        engine=EngineConfig(max_metric_calls=last_start(limits, len(prompts)), parallel=False),
        reflection=ReflectionConfig(reflection_lm=reflect, reflection_minibatch_size=len(prompts)),
        tracking=TrackingConfig(logger=Quiet()),
        stop_callbacks=ScoreThresholdStopper(1.0),
    )
    found = optimize_anything(
        pack(shipped), evaluator=evaluate, dataset=prompts, objective=GOAL, background=rules_for(shipped), config=config
    )
    passed = found.val_aggregate_scores[found.best_idx] == 1.0
    return Result(files=unpack(found.best_candidate, shipped), says_passed=passed, spent=budget.spent)


def partial_credit(trial: Trial) -> float:
    """The share of checks passed, so that GEPA sees the half-way gains that upper's gate sees."""
    return 1.0 if trial.passed else sum(bool(check.passed) for check in trial.checks) / (len(trial.checks) + 1)


def last_start(limits: Limits, cases: int) -> int:
    """GEPA checks its budget between iterations, and one runs every case up to three times."""
    assert limits.max_runs is not None
    return max(1, limits.max_runs - 3 * cases + 1)
