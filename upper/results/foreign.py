"""The results of skill-up, of skill-creator and of `claude plugin eval`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from upper.models.usage import Usage
from upper.results.foreign_folders import case_and_side, run_folder, side_named
from upper.results.foreign_plugin_eval import is_aggregate, read_aggregate
from upper.results.foreign_shapes import (
    GRADING_LISTS,
    Benchmark,
    Expectation,
    Grading,
    Metadata,
    Result,
    Row,
    Side,
    Timing,
)
from upper.results.layout import RESULT, iteration_number
from upper.results.run import Run
from upper.results.state import read_json
from upper.results.trial import Assertion, Check, Configuration, Status, Trial, check_id
from upper.suite.transcript import Entry
from upper.system.errors import UpperError
from upper.system.events import warn
from upper.system.secrets import redact, redact_data

_NO_CASES = "this file holds no checks of single cases; name a result.json or a folder of gradings"


def read_foreign_file(path: Path) -> Run:
    data = redact_data(read_json(path))
    keys = set(data) if isinstance(data, dict) else set()
    if "case_results" in keys:
        return _from_result(Result.model_validate(data), path)
    if is_aggregate(keys):
        return read_aggregate(data, path)
    if path.name == "grading.json" or (keys & {*GRADING_LISTS[:3]} and "eval_id" not in keys):
        return _run_of([_from_grading(path)], path)
    if path.name == "benchmark.json" and (path.parent / RESULT).is_file():
        return read_foreign_file(path.parent / RESULT)
    if path.name == "benchmark.json" and isinstance(data, dict) and isinstance(data.get("runs"), list):
        return _from_benchmark(Benchmark.model_validate(data), path)
    if path.name == "benchmark.json" and (run := read_grading_folders(path.parent)):
        return run
    if "with_skill" in keys:
        return _from_counts(data, path)
    raise UpperError(_NO_CASES, path)


def read_grading_folders(folder: Path) -> Run | None:
    """skill-creator's `<case>/<configuration>/[run-N/]grading.json`."""
    paths = sorted(path for depth in range(4) for path in folder.glob("*/" * depth + "grading.json"))
    if not paths:
        return None
    _check_cases_differ(paths)
    return _run_of([_from_grading(path) for path in paths], folder)


def unreadable(error: ValidationError, path: Path) -> UpperError:
    first = error.errors()[0]
    where = ".".join(str(part) for part in first["loc"])
    return UpperError(f"this result cannot be read: {where}: {first['msg'].removeprefix('Value error, ')}", path)


def _check_cases_differ(gradings: Sequence[Path]) -> None:
    """In `eval-1/opus/` and `eval-2/opus/`, the last folder is no case but a side that upper does not know."""
    folders: dict[tuple[str, Configuration], Path] = {}
    for path in gradings:
        case, side = case_and_side(run_folder(path))
        if folders.setdefault((case.name, side), case) != case:
            message = f"cannot tell what `{case.name}` is; name such folders with_skill and without_skill"
            raise UpperError(message, case)


def _from_result(result: Result, path: Path) -> Run:
    return Run(
        skill_name=result.skill_name,
        engine=result.engine_name,
        model=result.model_name,
        started=result.start_time,
        ended=result.end_time,
        trials=[_from_row(row, result.engine_name) for row in result.case_results],
        iteration=iteration_number(path.parent) or 1,
        path=path,
    )


def _from_row(row: Row, engine: str) -> Trial:
    details = dict(row.model_extra or {})
    if row.grading:
        details["grading"] = {key: item for key, item in (row.grading.model_extra or {}).items() if key != "summary"}
    reasons = details.get("grading", {})
    trial = _trial(row.case_id, row.configuration, row.grading or Grading(), row.status)
    trial.title, trial.engine, trial.prompt, trial.response = row.title, engine, row.prompt, row.response
    trial.error = row.error or str(reasons.get("error_reason") or reasons.get("skip_reason") or "")
    trial.turns, trial.duration_ms, trial.details = row.turns, int(row.duration_ms), details
    trial.usage = _usage(row.input_tokens, row.output_tokens)
    trial.judge_usage = _usage(row.judge_input_tokens, row.judge_output_tokens)
    trial.began_work = row.status in ("PASS", "FAIL") or row.output_tokens > 0
    if row.status == "ERROR":
        late = any(words in trial.error.lower() for words in ("timeout", "timed out", "deadline exceeded"))
        trial.fault = "judge" if "judge" in trial.error.lower() else "timeout" if late else "crash"
    return _with_transcript(trial)


def _from_benchmark(benchmark: Benchmark, path: Path) -> Run:
    trials = []
    for row in benchmark.runs:
        status = row.result if row.result in ("PASS", "FAIL", "ERROR", "SKIP") else None
        trial = _trial(row.eval_name or row.eval_id, row.configuration, row, status)
        trial.title, trial.details = row.eval_name, {"eval_id": row.eval_id}
        trials.append(trial)
    run = _run_of(trials, path)
    return run.model_copy(update={"skill_name": benchmark.metadata.skill_name or run.skill_name})


def _from_counts(data: dict[str, Any], path: Path) -> Run:
    """A home-made benchmark.json, which says only how many checks of each case passed."""
    trials = []
    for side in ("with_skill", "without_skill"):
        for row in Side.model_validate(data.get(side) or {}).evals:
            evidence = f"{row.pass_rate:.0%} of them passed."
            item = Expectation(text="all expectations are met", passed=row.pass_rate >= 1, evidence=evidence)
            trial = _trial(row.eval_id, side, Grading.model_validate({"expectations": [item]}), None)
            trials.append(trial.model_copy(update={"details": {"eval_id": row.eval_id}}))
    if not trials:
        raise UpperError(_NO_CASES, path)
    return _run_of(trials, path)


def _from_grading(path: Path) -> Trial:
    folder = run_folder(path)
    case, side = case_and_side(folder)
    metadata = Metadata.model_validate(_optional(case / "eval_metadata.json"))
    timing = Timing.model_validate(_optional(folder / "timing.json"))
    case_id = case.name if path.name == "grading.json" else path.stem.removesuffix("-grading")
    trial = _trial(case_id, side, _read_grading(path), None)
    trial.title, trial.prompt, trial.response = metadata.eval_name, metadata.prompt, _saved_reply(folder / "outputs")
    trial.duration_ms, trial.usage = int(timing.duration_ms), _usage(timing.total_tokens, 0)
    trial.details = {"eval_id": metadata.eval_id} if metadata.eval_id else {}
    return _with_transcript(trial)


def _read_grading(path: Path) -> Grading:
    data = _optional(path)
    if isinstance(data, list):
        data = {"expectations": data}
    if not isinstance(data, dict) or not data.keys() & {"status", *GRADING_LISTS}:
        raise UpperError("this grading lists no checks; put them under `expectations`", path)
    try:
        return Grading.model_validate(data)
    except ValidationError as error:
        raise unreadable(error, path) from error


def _trial(case_id: str, side: str, grading: Grading, status: Status | None) -> Trial:
    assertions = [item.assertion() for item in grading.items]
    graded = [item for item in assertions if not item.skipped]
    by_checks: Status = "SKIP"
    if graded:
        by_checks = "PASS" if all(item.passed for item in graded) else "FAIL"
    configuration = side_named(side)
    if configuration is None and side:
        warn(f"The result's configuration `{side}` is read as with_skill.")
    return Trial(
        case_id=case_id,
        status=status or grading.status or by_checks,
        configuration=configuration or "with_skill",
        assertions=assertions,
        checks=checks_of(assertions),
    )


def checks_of(assertions: Sequence[Assertion]) -> list[Check]:
    return [
        Check(
            id=check_id(item.text), text=item.text, passed=None if item.skipped else item.passed, evidence=item.evidence
        )
        for item in assertions
    ]


def _run_of(trials: Sequence[Trial], path: Path) -> Run:
    """Of several runs of one case, a failed one says the most."""
    chosen: dict[tuple[str, Configuration], Trial] = {}
    for trial in trials:
        key = (trial.case_id, trial.configuration)
        if key not in chosen or (chosen[key].passed and not trial.passed):
            chosen[key] = trial
    order = {case_id: index for index, case_id in enumerate(dict.fromkeys(case_id for case_id, _ in chosen))}
    folders = [path.resolve(), *path.resolve().parents]
    iteration = next((folder for folder in folders if iteration_number(folder) is not None), folders[0])
    return Run(
        skill_name=iteration.parent.name.removesuffix("-workspace"),
        trials=[chosen[key] for key in sorted(chosen, key=lambda key: (order[key[0]], key[1]))],
        iteration=iteration_number(iteration) or 1,
        path=path,
    )


def _saved_reply(outputs: Path) -> str:
    paths = [*outputs.glob("response.md")] or sorted([*outputs.glob("*.md"), *outputs.glob("*.txt")])
    return redact("\n\n".join(path.read_bytes().decode(errors="replace") for path in paths if path.is_file()))


def _with_transcript(trial: Trial) -> Trial:
    trial.transcript = [Entry(role="user", content=trial.prompt)] if trial.prompt else []
    trial.transcript += [Entry(role="assistant", content=trial.response)] if trial.response else []
    return trial


def _usage(input_tokens: int, output_tokens: int) -> Usage:
    cost = None if input_tokens or output_tokens else 0.0
    return Usage(input_tokens=input_tokens, output_tokens=output_tokens, cost_usd=cost)


def _optional(path: Path) -> Any:
    return redact_data(read_json(path)) if path.is_file() else {}
