"""Run the repair benchmark: `python -m benchmarks.repair --fixer MODEL`."""

import argparse
import sys
from contextlib import nullcontext
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from benchmarks.repair.runner import METHODS, Settings, claim, score_once, unsoundness
from benchmarks.repair.score import Score, by_method, by_task
from benchmarks.repair.task import Task, load_tasks
from upper.evaluate.budget import OutOfBudget
from upper.models.select import EMBEDDED_MODEL, open_model
from upper.report.terminal import showing
from upper.system.errors import UpperError
from upper.system.stop import Stopped


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.repair", description="Run the repair benchmark.")
    add = parser.add_argument
    add("tasks", nargs="*", help="task names, or the groups command, prompt, builtin and embedded (default: all)")
    add("--fixer", metavar="MODEL", help="the model of every method, as for `upper fix`, or `embedded`")
    add("--model", help="the model under test (default: the fixer)")
    add("--engine", help="the agent under test (default: each task's own)")
    add("--method", action="append", choices=METHODS, help="repeat it for several (default: all)")
    add("--max-runs", type=positive, default=Settings.max_runs, metavar="N", help="engine runs for a method on a task")
    add("--hidden-repeats", type=positive, default=1, metavar="N", help="trials of each hidden case; all must pass")
    add("--output", type=Path, default=Path("repair-benchmark-workspace"), help="where scores are kept")
    add("--verbose", action="store_true", help="show trials and patches as they happen")
    add("--list", action="store_true", help="list the tasks")
    add("--check", action="store_true", help="check that tasks fail as shipped and pass with their reference repair")
    return parser.parse_args(arguments)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def choose(words: list[str]) -> list[Task]:
    def names(task: Task) -> set[str]:
        return {task.name, task.engine, *(["embedded"] if task.embedded else [])}

    tasks = load_tasks()
    if unknown := set(words).difference(*map(names, tasks)):
        raise UpperError(f"no task or group is called {', '.join(sorted(unknown))}; see --list")
    return [task for task in tasks if not words or names(task) & set(words)]


def list_tasks(tasks: list[Task]) -> int:
    for task in tasks:
        faults = ", ".join(fault.cause + ("" if fault.mendable else " (blocker)") for fault in task.faults)
        print(f"{task.name:20}{task.engine + (', embedded' if task.embedded else ''):18}{faults}")
    return 0


def check(tasks: list[Task], settings: Settings) -> int:
    sound = True
    for task in tasks:
        problems = unsoundness(task, settings)
        print(f"{task.name}: {'; '.join(problems) or 'sound'}", flush=True)
        sound = sound and not problems
    return 0 if sound else 1


def compare(tasks: list[Task], methods: list[str], settings: Settings, output: Path) -> int:
    if not settings.fixer:
        raise UpperError("name the model with --fixer")
    if "gepa" in methods and not find_spec("gepa"):
        raise UpperError("gepa is not installed: pip install -r benchmarks/requirements.txt")
    open_model(settings.fixer)
    claim(output, settings)
    scores: list[Score] = []
    missing: list[str] = []
    for task, method in ((task, method) for task in tasks for method in methods):
        print(f"{task.name}: {method}", file=sys.stderr, flush=True)
        try:
            scores.append(score_once(task, method, settings, output))
        except (UpperError, OutOfBudget) as error:
            missing.append(f"Not scored, and tried again next time: {task.name}, {method}: {error}")
    print(f"Fixer: {settings.fixer}. Tested model: {settings.model or settings.fixer}. Runs: {settings.max_runs}.")
    print("", by_task(scores), "", by_method(scores), "", *missing, sep="\n")
    return 1 if missing else 0


def main(arguments: list[str]) -> int:
    given = parse(arguments)
    settings = Settings(**{name: getattr(given, name) for name in Settings.__dataclass_fields__})
    if settings.fixer == "embedded":
        settings = replace(settings, fixer=EMBEDDED_MODEL)
    try:
        tasks = choose(given.tasks)
        with showing(as_json=True) if given.verbose else nullcontext():
            if given.list:
                return list_tasks(tasks)
            if given.check:
                return check(tasks, settings)
            return compare(tasks, list(dict.fromkeys(given.method or METHODS)), settings, given.output)
    except UpperError as error:
        print(error, file=sys.stderr)
        return 2
    except (KeyboardInterrupt, Stopped):
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
