"""`benchmark.json` and `benchmark.md` in skill-up's shape: assertion pass rates with and without the skill."""

import statistics
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from upper.report.escape import escaped, table
from upper.results.run import Run
from upper.results.trial import Trial

_SIDES = ("with_skill", "without_skill")
_DECIMALS = {"pass_rate": 2, "time_seconds": 1, "tokens": 1}


def pass_rate(trial: Trial) -> float | None:
    """Of its assertions. None if it was not graded."""
    if trial.assertions:
        return sum(assertion.passed for assertion in trial.assertions) / len(trial.assertions)
    return 1.0 if trial.passed else None


def benchmark_json(run: Run) -> dict[str, Any]:
    sides = {
        side: [_row(trial, run.iteration) for trial in run.trials if trial.configuration == side] for side in _SIDES
    }
    summary = {side: _summary(rows) if rows else None for side, rows in sides.items()}
    ours, baseline = summary.values()
    delta = None
    if ours and baseline:
        delta = {key: f"{ours[key]['mean'] - baseline[key]['mean']:+.{n}f}" for key, n in _DECIMALS.items()}
    return {
        "metadata": {
            "skill_name": run.skill_name,
            "skill_path": _skill_path(run),
            "timestamp": timestamp(run.ended),
            "evals_run": [0],
            "runs_per_configuration": 1,
        },
        "runs": [row for rows in sides.values() for row in rows],
        "run_summary": {**summary, "delta": delta},
    }


def timestamp(moment: datetime | None) -> str:
    return (moment or datetime.now(UTC)).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _skill_path(run: Run) -> str:
    """Known only where the result lies beside the skill, in `<skill>-workspace`."""
    state = (
        next((folder for folder in run.path.parents if folder.name.endswith("-workspace")), None) if run.path else None
    )
    return str(state).removesuffix("-workspace") if state else ""


def _row(trial: Trial, iteration: int) -> dict[str, Any]:
    passed = sum(assertion.passed for assertion in trial.assertions)
    return {
        "eval_id": 0,
        "eval_name": trial.title or trial.case_id,
        "configuration": trial.configuration,
        "run_number": iteration,
        "result": {
            "pass_rate": pass_rate(trial) or 0.0,
            "passed": passed,
            "failed": len(trial.assertions) - passed,
            "total": len(trial.assertions),
            "time_seconds": trial.duration_ms / 1000,
            "tokens": trial.usage.tokens,
            "errors": 0,
        },
        "expectations": [
            {"text": each.text, "passed": each.passed, **({"skipped": True} if each.skipped else {})}
            | {"evidence": each.evidence}
            for each in trial.assertions
        ],
    }


def _summary(rows: Sequence[dict[str, Any]]) -> dict[str, dict[str, float]]:
    series = {key: [row["result"][key] for row in rows] for key in _DECIMALS}
    return {
        key: {"mean": statistics.fmean(row), "stddev": statistics.pstdev(row), "min": min(row), "max": max(row)}
        for key, row in series.items()
    }


def benchmark_markdown(benchmark: dict[str, Any]) -> str:
    summary = benchmark["run_summary"]
    sides = [side for side in _SIDES if summary[side]]
    measures = {"pass_rate": ("Pass rate", ".2f"), "time_seconds": ("Seconds", ".1f"), "tokens": ("Tokens", ",.0f")}
    overview = [
        [label, *(f"{summary[side][key]['mean']:{form}} ± {summary[side][key]['stddev']:{form}}" for side in sides)]
        + ([summary["delta"][key]] if summary["delta"] else [])
        for key, (label, form) in measures.items()
    ]
    headers = ["Mean per case", *(side.replace("_", " ").capitalize() for side in sides)]
    cases = [
        [escaped(row["eval_name"]), row["configuration"], "{passed}/{total}".format(**row["result"])]
        + [f"{row['result'][key]:{form}}" for key, (_, form) in measures.items()]
        for row in benchmark["runs"]
    ]
    parts = [
        f"# Benchmark of {escaped(benchmark['metadata']['skill_name'])}",
        f"{benchmark['metadata']['timestamp']}. Pass rates are of assertions; a run that was not graded scores 0.",
        table(headers + (["Difference"] if summary["delta"] else []), overview),
        table(["Case", "Configuration", "Assertions", *(label for label, _ in measures.values())], cases),
    ]
    return "\n\n".join(parts) + "\n"
