"""The `script` judge."""

import json
import secrets
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, ValidationError

from upper.evaluate.confinement import package_folders
from upper.evaluate.faults import TrialFault
from upper.evaluate.grading.checks import Observed
from upper.evaluate.grading.text_checks import check
from upper.evaluate.grading.verdict import Verdict, assertion_of
from upper.evaluate.requirements import python_on
from upper.evaluate.trial.workspace import Workspace
from upper.results.trial import Check
from upper.suite.model import Asset, Metric, ScriptJudge
from upper.system.process import Finished
from upper.system.sandbox import bubblewrap, confine
from upper.system.secrets import redact
from upper.system.text import clip, decode

# Linux refuses to start a program with a variable over 128 KiB.
_MAX_VARIABLE_BYTES = 120_000
_NOT_FOUND = 127


class _Score(BaseModel):
    metric_id: str
    value: float | None = None
    evidence: list[str] = []


class _Scores(BaseModel):
    metrics: list[_Score] = []


def script_checks(judge: ScriptJudge) -> list[Check]:
    """Not evaluated yet: the script's own, then one for each metric that has a minimum."""
    content = (decode(judge.script.data) or (judge.script.data.hex(),))[0]
    texts = [f"metric {metric.id} is at least {metric.min_score:g}" for metric in _bounded(judge)]
    return [check(text, None, content=content) for text in (f"script: {judge.script.path}", *texts)]


def judge_by_script(judge: ScriptJudge, workspace: Workspace, seen: Observed) -> Verdict:
    folder = workspace.new_folder()
    argv, env = _command(judge.script, folder, workspace), _variables(judge, seen, folder)
    if workspace.request.case.generated:
        argv = _confined(argv, workspace, folder)
    try:
        done = workspace.run(argv, judge.timeout_seconds, folder, env=env)
    except OSError as error:
        raise TrialFault("judge", f"{judge.script.path} cannot start; check its #! line: {error.strerror}") from error
    if done.exit_code == _NOT_FOUND and done.stderr.startswith(("env:", "/usr/bin/env:")):
        raise TrialFault("judge", f"{judge.script.path} cannot start: {done.stderr.strip()}")
    if done.timed_out and judge.id:
        raise TrialFault("judge", f"{judge.script.path} timed out after {judge.timeout_seconds} s")
    own, *others = checks = script_checks(judge)
    own.passed, own.evidence = not (done.exit_code or done.timed_out), _evidence(done, judge)
    if own.passed and judge.metrics:
        scores = _scores(judge, folder / "metrics.json")
        for item, metric in zip(others, _bounded(judge), strict=True):
            if (score := scores.get(metric.id)) and score.value is not None:
                item.passed = score.value >= (metric.min_score or 0)
                item.evidence = " ".join([f"It scored {score.value:g}.", *score.evidence])
    graded = [item for item in checks if item.passed is not None]
    files = {
        f"run/{name}.txt": text.encode() for name, text in (("stdout", done.stdout), ("stderr", done.stderr)) if text
    }
    passed = all(item.passed for item in graded)
    return Verdict(
        "PASS" if passed else "FAIL", checks, [assertion_of(item.text, [item]) for item in graded], files=files
    )


def _command(script: Asset, folder: Path, workspace: Workspace) -> list[str]:
    """A BOM or CRLF would break the #! line, so the copy has neither."""
    decoded = decode(script.data)
    path = folder / "script" / PurePosixPath(script.path).name
    path.parent.mkdir()
    path.write_bytes(decoded[0].encode() if decoded else script.data)
    path.chmod(0o755)
    if not decoded:
        return [str(path)]
    # Started through its interpreter: a file that another thread's fork holds open cannot be executed.
    if decoded[0].startswith("#!") and (words := decoded[0][2:].partition("\n")[0].strip().split(None, 1)):
        return [*words, str(path)]
    by_ending = {".py": python_on(workspace.env), ".js": "node", ".mjs": "node"}
    return [by_ending.get(path.suffix, "sh"), str(path)]


def _confined(argv: list[str], workspace: Workspace, folder: Path) -> list[str]:
    """A generated case's script runs before anyone has read it, so it is confined wherever that is possible."""
    if workspace.request.sandbox or workspace.container or not bubblewrap():
        return argv
    packages = package_folders(workspace.env)
    return confine(argv, writable=[workspace.path, folder], readable=packages, hidden=workspace.request.hidden)


def _variables(judge: ScriptJudge, seen: Observed, folder: Path) -> dict[str, str]:
    reply = seen.reply.replace("\0", "").encode(errors="replace")
    entries = [entry.model_dump(exclude_none=True) for entry in seen.transcript]
    (folder / "transcript.json").write_bytes(
        json.dumps(entries, ensure_ascii=False, default=str).encode(errors="replace")
    )
    (folder / "final-message.txt").write_bytes(reply)
    env = {
        "EVAL_FINAL_MESSAGE": reply[:_MAX_VARIABLE_BYTES].decode(errors="ignore"),
        "EVAL_FINAL_MESSAGE_PATH": str(folder / "final-message.txt"),
        "EVAL_EXIT_CODE": str(seen.exit_code),
        "EVAL_TRANSCRIPT_PATH": str(folder / "transcript.json") if entries else "",
    }
    if judge.metrics:
        invocation = secrets.token_hex(8)
        env["EVAL_METRICS_RESULT_PATH"] = str(folder / "metrics.json")
        env["EVAL_METRICS_INVOCATION_ID"] = invocation
        env["EVAL_METRICS_TEMPLATE"] = json.dumps({"schema_version": 1, "invocation_id": invocation, "metrics": []})
    return env


def _evidence(done: Finished, judge: ScriptJudge) -> str:
    ending = f"timed out after {judge.timeout_seconds} s" if done.timed_out else f"exited with code {done.exit_code}"
    output = [clip(redact(text).strip(), 2000) for text in (done.stdout, done.stderr) if text.strip()]
    return "\n".join([f"The script {ending}.", *output])


def _bounded(judge: ScriptJudge) -> list[Metric]:
    return [metric for metric in judge.metrics if metric.min_score is not None]


def _scores(judge: ScriptJudge, path: Path) -> dict[str, _Score]:
    try:
        written = _Scores.model_validate_json(path.read_bytes()) if path.is_file() else _Scores()
    except ValidationError as error:
        raise TrialFault(
            "judge", f"{judge.script.path} wrote unreadable metrics: {error.errors()[0]['msg']}"
        ) from error
    scores = {score.metric_id: score for score in written.metrics if score.value is not None}
    for metric in judge.metrics:
        values = [score.value for score in written.metrics if score.metric_id == metric.id and score.value is not None]
        if (metric.required or metric.min_score is not None) and (odd := [it for it in values if not 0 <= it <= 1]):
            raise TrialFault("judge", f"{judge.script.path} scored the metric {metric.id} {odd[0]:g}, outside 0 to 1")
        if metric.required and metric.id not in scores:
            raise TrialFault("judge", f"{judge.script.path} gave no score from 0 to 1 for the metric {metric.id}")
        if metric.evidence_required and metric.id in scores and not scores[metric.id].evidence:
            raise TrialFault("judge", f"{judge.script.path} gave no evidence for the metric {metric.id}")
    return scores
