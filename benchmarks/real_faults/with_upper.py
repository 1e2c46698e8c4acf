"""Run `upper fix` on a task, and check what it says against its branch."""

import shutil
from pathlib import Path

import upper
from benchmarks.real_faults.score import Measure, Score
from benchmarks.real_faults.task import Task
from upper.evaluate.options import TrialOptions
from upper.evaluate.script_tests import run_script_tests
from upper.evaluate.subject import load_subject_or_bare
from upper.results.events import TrialFinished
from upper.results.finding import Finding
from upper.results.repair import SkillOutcome
from upper.skill.diff import unified_diff
from upper.skill.snapshot import Snapshot
from upper.system.events import Event, listening
from upper.system.files import scratch_dir, write_atomic
from upper.system.git import Git


def fix_with_upper(task: Task, measure: Measure, start: Snapshot, options: TrialOptions, keep: Path) -> Score:
    score = Score(task=task.name, measure=measure, hidden_check=False)

    def count(event: Event) -> None:
        if isinstance(event, TrialFinished):
            score.trial_tokens += event.trial.usage.tokens
            score.judge_tokens += event.trial.judge_usage.tokens

    search = {"audit": True} if measure == "audit" else {"problem": task.complaint, "file": task.inputs}
    with scratch_dir() as scratch, listening(count):
        root = scratch / "project" / task.folder_name
        start.write(root)
        git = Git(root.parent)
        git("init", "--quiet")
        git("add", "--all", "--force")
        git("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "commit", "--quiet", "-m", "Start")
        outcome = upper.fix(root, fixer=options.fixer, model=options.model, engine="builtin", **search)
        (repair,) = outcome.skills
        if repair.branch:
            git("checkout", "--quiet", repair.branch)
        end = Snapshot.read(root)
        if repair.report:
            shutil.copy(repair.report, keep)
    write_atomic(keep / "outcome.json", outcome.model_dump_json(indent=1))
    write_atomic(keep / "patch.diff", unified_diff(start, end))
    fixed = [finding for finding in repair.findings if finding.state == "fixed"]
    score.hidden_check, score.check_output = task.hidden_check(end)
    score.findings = repair.findings
    score.says_fixed = bool(fixed)
    score.changed = end != start
    score.tests_flip = [_test_flips(task, finding, repair, start, end) for finding in fixed]
    score.writer_tokens = outcome.spent.tokens - score.trial_tokens - score.judge_tokens
    score.runs = outcome.spent.runs
    return score


def _test_flips(task: Task, finding: Finding, repair: SkillOutcome, start: Snapshot, end: Snapshot) -> bool:
    """A script test is run again here. An eval case is taken from the repair's own trials."""
    if finding.case:
        return any(case.id == finding.case and case.state == "fixed" for case in repair.cases)
    tests = end.select(lambda path: path == finding.test or (path not in start and "/fixtures/" in path))
    return _status(task, start.changed(tests), finding) == "FAIL" and _status(task, end, finding) == "PASS"


def _status(task: Task, files: Snapshot, finding: Finding) -> str:
    with scratch_dir() as scratch:
        files.write(scratch / task.folder_name)
        subject = load_subject_or_bare(scratch / task.folder_name)
        trial = run_script_tests(subject, TrialOptions(), [str(finding.test)])
    return trial.status if trial else "SKIP"
