"""Measure upper on real faults. See README.md."""

import argparse
import sys
from pathlib import Path

from filelock import FileLock, Timeout

from benchmarks.real_faults.baseline import fix_unaided
from benchmarks.real_faults.label import label_findings
from benchmarks.real_faults.score import Measure, Score, read_scores, table
from benchmarks.real_faults.task import Task, load_tasks, subset
from benchmarks.real_faults.with_upper import fix_with_upper
from upper.evaluate.options import TrialOptions
from upper.models.recorded_calls import read_recording
from upper.models.recording import recording
from upper.models.select import choose_fixer, open_model
from upper.system.errors import UpperError
from upper.system.files import write_atomic


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real_faults", description=__doc__)
    parser.add_argument("step", choices=["verify", "complaint", "baseline", "fixed", "audit", "label", "table"])
    parser.add_argument("tasks", nargs="*", help="Default: the scored tasks, or eight of them for fixed and audit.")
    parser.add_argument("--clones", type=Path, default=Path("clones-workspace"), help="Holds OWNER+NAME, or gets them.")
    parser.add_argument("--output", type=Path, default=Path("real-faults-workspace"))
    parser.add_argument("--fixer", help="The model that writes tests, patches and labels.")
    parser.add_argument("--model", help="The model under test, where a fault becomes an eval case.")
    arguments = parser.parse_args()
    tasks = load_tasks(arguments.tasks)
    if arguments.step == "verify":
        return verify(tasks, arguments.clones)
    if arguments.step == "label":
        label(arguments.output, arguments.fixer)
    elif arguments.step != "table":
        options = TrialOptions(fixer=choose_fixer(arguments.fixer), model=arguments.model)
        for task in tasks if arguments.tasks else usual_tasks(tasks, arguments.step):
            measure_once(task, arguments.step, options, arguments.clones, arguments.output)
    print(table(arguments.output))
    return 0


def usual_tasks(tasks: list[Task], measure: Measure) -> list[Task]:
    scored = [task for task in tasks if task.use == "score"]
    return subset(scored) if measure in ("fixed", "audit") else scored


def verify(tasks: list[Task], clones: Path) -> int:
    unsound = 0
    for task in tasks:
        passes_before, _ = task.hidden_check(task.skill(clones))
        passes_after, output = task.hidden_check(task.skill(clones, fixed=True))
        if passes_before or not passes_after:
            unsound += 1
            print(f"{task.name}: passes at the parent: {passes_before}; at the fix: {passes_after}\n{output}")
    print(f"{len(tasks) - unsound} of {len(tasks)} hidden checks fail at the parent and pass at the fix.")
    return 1 if unsound else 0


def measure_once(task: Task, measure: Measure, options: TrialOptions, clones: Path, output: Path) -> None:
    """Skip a task that is scored or being scored, so that several copies of the command can share the work."""
    folder = output / measure / task.name
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / "lock", timeout=0):
            if (folder / "score.json").exists():
                return
            score = run_method(task, measure, options, clones, folder)
            write_atomic(folder / "score.json", score.model_dump_json(indent=1))
    except Timeout:
        return
    states = ", ".join(finding.state for finding in score.findings)
    print(f"{measure} {task.name}: hidden check {'passes' if score.hidden_check else 'fails'}; {states}", flush=True)


def run_method(task: Task, measure: Measure, options: TrialOptions, clones: Path, folder: Path) -> Score:
    start = task.skill(clones, fixed=measure == "fixed")
    with recording(folder / "calls.jsonl"):
        if measure == "baseline":
            return fix_unaided(task, start, options, folder)
        score = fix_with_upper(task, measure, start, options, folder)
    for call in read_recording(folder / "calls.jsonl"):
        if call.stored.fault in ("unavailable", "timeout", "rate_limit"):
            raise UpperError(f"{task.name} is not scored, since the model gave no answer: {call.stored.error}")
    return score


def label(output: Path, fixer: str | None) -> None:
    model = open_model(choose_fixer(fixer))
    for score in read_scores(output, "audit"):
        if score.labels is None:
            folder = output / "audit" / score.task
            score.labels = label_findings(model, load_tasks([score.task])[0], score, folder)
            write_atomic(folder / "score.json", score.model_dump_json(indent=1))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except UpperError as error:
        sys.exit(f"error: {error}")
