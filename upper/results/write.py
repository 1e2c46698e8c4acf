"""Write a run in skill-up's layout, with upper's full trials beside it."""

import errno
import hashlib
import json
import secrets
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from upper.results.layout import RESULT, TRIALS, case_folders, next_iteration, output_path
from upper.results.run import Run
from upper.results.state import prepare_state_dir
from upper.results.store import FORMAT_VERSION
from upper.results.trial import Assertion, Status, Trial
from upper.system.errors import UpperError
from upper.system.files import remove_tree


def write_run(run: Run, folder: Path, *, replace: bool = False) -> Run:
    """As the next iteration, or with `replace` as `run.iteration`. The folder appears whole or not at all."""
    if replace:
        require_replaceable(folder, run.iteration)
    prepare_state_dir(folder)
    draft = folder / f".upper-{secrets.token_hex(6)}.tmp"
    try:
        draft.mkdir()
        _fill(draft, run)
        if replace:
            remove_tree(folder / f"iteration-{run.iteration}")
        number = _publish(draft, run.iteration if replace else next_iteration(folder))
    finally:
        remove_tree(draft)
    return run.model_copy(update={"iteration": number, "path": folder / f"iteration-{number}" / RESULT})


def require_replaceable(folder: Path, number: int) -> None:
    """Only an iteration that upper or skill-up wrote may be deleted."""
    path = folder / f"iteration-{number}"
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    with suppress(OSError, ValueError):
        if isinstance(result := json.loads((path / RESULT).read_bytes()), dict) and "case_results" in result:
            return
    raise UpperError(
        "--iteration would delete this, but it holds no result of upper or skill-up; "
        "move it away, or name another --output-dir",
        path,
    )


def _publish(draft: Path, number: int) -> int:
    while True:
        try:
            draft.rename(draft.with_name(f"iteration-{number}"))
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOTDIR):
                raise
            number += 1  # Another process took it.
        else:
            return number


def _fill(folder: Path, run: Run) -> None:
    names = case_folders(trial.case_id for trial in run.trials)
    for trial in run.primary:
        (folder / names[trial.case_id]).mkdir()
        texts = [assertion.text for assertion in trial.assertions] or None
        metadata = {"eval_id": 0, "eval_name": trial.title, "prompt": trial.prompt, "assertions": texts}
        (folder / names[trial.case_id] / "eval_metadata.json").write_bytes(_json(metadata))
    for trial in run.trials:
        _write_trial(folder / names[trial.case_id] / trial.configuration, trial)
    result = _json(result_json(run))
    (folder / RESULT).write_bytes(result)
    stored = {
        "format_version": FORMAT_VERSION,
        "result_sha256": hashlib.sha256(result).hexdigest(),
        "run": run.model_dump(mode="json", exclude={"path": True, "trials": {"__all__": {"files"}}}),
        "files": [list(trial.files) for trial in run.trials],
    }
    (folder / TRIALS).write_bytes(_json(stored, indent=None))


def _write_trial(folder: Path, trial: Trial) -> None:
    outputs = folder / "outputs"
    folder.mkdir(exist_ok=True)
    outputs.mkdir(exist_ok=True)
    (outputs / "response.md").write_bytes(trial.response.encode(errors="replace"))
    entries = [entry.model_dump(mode="json", exclude_none=True) for entry in trial.transcript]
    (outputs / "transcript.json").write_bytes(_json(entries))
    for name, data in trial.files.items():
        path = outputs / output_path(name)
        # The agent chose these names, and one may be both a file and a folder.
        with suppress(FileExistsError, IsADirectoryError, NotADirectoryError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
    if grading := _grading(trial):
        expectations = {"expectations": grading["assertion_results"], "summary": grading["summary"]}
        (folder / "grading.json").write_bytes(_json(expectations))
    if "judge_results" in trial.details:
        parts = {key: trial.details[key] for key in ("gates", "judge_results") if key in trial.details}
        aggregation = {"strategy": "all_required", "status": trial.status}
        (folder / "evaluation.json").write_bytes(_json({"version": 1, **parts, "aggregation": aggregation}))


def result_json(run: Run) -> dict[str, Any]:
    agent = sum(trial.usage.tokens for trial in run.trials)
    judge = sum(trial.judge_usage.tokens for trial in run.trials)
    provider, _, model = run.model.partition("/") if "/" in run.model else ("", "", run.model)
    requested = _filled(role="runner", engine=run.engine, provider=provider, model=model)
    observed = _filled(model=_agreed(run, "observed_model"), version=_agreed(run, "observed_version"))
    return {
        "skill_name": run.skill_name,
        "schema_version": "v1alpha1",
        "engine_name": run.engine,
        "model_name": run.model,
        "requested_configuration": requested,
        "applied_configuration": requested,
        **_filled(observed_configuration=observed),
        "start_time": _time(run.started),
        "end_time": _time(run.ended),
        "case_results": [_row(trial) for trial in run.trials],
        "total_tokens": agent,
        "judge_tokens": judge,
        "overall_tokens": agent + judge,
    }


def _row(trial: Trial) -> dict[str, Any]:
    return {
        "case_id": trial.case_id,
        "title": trial.title,
        "status": trial.status,
        "configuration": trial.configuration,
        "duration_ms": trial.duration_ms,
        "turns": trial.turns,
        "input_tokens": trial.usage.input_tokens,
        "output_tokens": trial.usage.output_tokens,
        **_filled(
            judge_input_tokens=trial.judge_usage.input_tokens,
            judge_output_tokens=trial.judge_usage.output_tokens,
            prompt=trial.prompt,
            response=trial.response or ("" if trial.passed else trial.stderr),
            error=trial.error,
        ),
        **trial.details,
        "grading": _grading(trial),
    }


def _grading(trial: Trial) -> dict[str, Any] | None:
    if "grading" not in trial.details and not trial.assertions and not trial.passed:
        return None
    return {**grading_json(trial.status, trial.assertions, trial.turns), **trial.details.get("grading", {})}


def grading_json(status: Status, assertions: Sequence[Assertion], turns: int) -> dict[str, Any]:
    passed, total = sum(assertion.passed for assertion in assertions), len(assertions)
    rate = passed / total if total else float(status == "PASS")
    return {
        "status": status,
        "turns_executed": turns,
        "turns_total": turns,
        "assertion_results": [
            {"text": item.text, "passed": item.passed, **_filled(skipped=item.skipped), "evidence": item.evidence}
            for item in assertions
        ],
        "summary": {"passed": passed, "failed": total - passed, "total": total, "pass_rate": rate},
    }


def _agreed(run: Run, key: str) -> Any:
    values = [trial.details.get(key) for trial in run.trials]
    return values[0] if values and values.count(values[0]) == len(values) else None


def _filled(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}


def _time(moment: datetime | None) -> str:
    return (moment or datetime.fromtimestamp(0, UTC)).astimezone(UTC).isoformat().replace("+00:00", "Z")


def _json(value: Any, indent: int | None = 2) -> bytes:
    """The standard library indents in pure Python, which thousands of cases would feel."""
    return to_json(value, indent=indent, inf_nan_mode="null") + b"\n"
