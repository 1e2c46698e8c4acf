"""The chat's actions that change neither the skill nor its repair."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic import BaseModel, Field

from upper.chat.context import ChatContext
from upper.chat.results import told
from upper.engines.tools import ReadArguments, SearchArguments, read_tool, search_tool
from upper.evaluate.run import RunOptions, RunOutcome, run_suite
from upper.models.tool_loop import Tool, ToolFailure
from upper.repair.diagnose import diagnose_skill
from upper.repair.lifecycle import Where, repair_status, subject_on
from upper.report import words
from upper.report.blocks import say
from upper.report.files import write_run_reports
from upper.report.summary import print_diagnoses, print_runs
from upper.report.text import diff_text, plain
from upper.results.read import recent_runs
from upper.results.run import Run
from upper.results.state import remember_last, state_dir
from upper.skill.lint import lint_skill
from upper.system.text import clip, plural

_RESULTS_SEARCHED = 5


class Nothing(BaseModel):
    pass


class RunEvals(BaseModel):
    cases: list[str] = Field([], description="Case ids or globs. Default: every case.")
    baseline: bool = Field(False, description="Also run each case without the skill, to learn whether the skill helps.")
    repeat: int = Field(1, ge=1, le=50, description="Runs of each case. 5 shows flaky checks and narrows a comparison.")
    models: list[str] = Field([], description="Models to test and compare, as the user names them. Default: the usual.")
    on: Where | None = Field(None, description="Default: the branch while a repair is open, else the user's folder.")


class OneCase(BaseModel):
    case: str


def read_file(context: ChatContext, arguments: ReadArguments) -> str:
    return _on_copy(context, read_tool, arguments)


def search(context: ChatContext, arguments: SearchArguments) -> str:
    return _on_copy(context, search_tool, arguments)


def _on_copy(context: ChatContext, tool: Callable[[Path], Tool], arguments: BaseModel) -> str:
    with context.copy() as root:
        return told("", tool(root).run(arguments))


def lint(context: ChatContext, _: Nothing) -> str:
    with context.copy() as root:
        findings = lint_skill(root, home=context.location.root)
        suite = context.suite_in(root)
    lines = [f"{found.severity}: {found.file}:{found.line or 1}: {found.message}" for found in findings]
    lines += [f"{problem.severity}: {problem}" for problem in (suite.problems if suite else [])]
    say(context.console, *map(plain, lines or ["No finding."]))
    return told(f"{plural(len(lines), 'finding')}.", "\n".join(lines), root=context.location.root)


def run_evals(context: ChatContext, arguments: RunEvals) -> str:
    subject = subject_on(context.location, arguments.on, context.options)
    options, budget = context.trial_options(subject.suite), context.allowance.budget
    wanted = RunOptions(
        include=arguments.cases, baseline=arguments.baseline, repeat=arguments.repeat, models=arguments.models
    )

    def run() -> str:
        with budget.timed():
            runs = run_suite(subject, options, run=wanted, budget=budget)
        for finished in runs:
            if finished.path:
                write_run_reports(finished, [], finished.path.parent)
        print_runs(context.console, runs)
        outcome = RunOutcome.of(runs)
        remember_last(state_dir(subject.home, options.state_dir), "run", outcome.model_dump(mode="json"))
        if not outcome.ok:
            context.progress.status = "failed"
        elif outcome.passed and not arguments.cases:
            context.progress.status = "passed"
        noun = "case" if len(runs) == 1 else "run"
        return told(f"{outcome.passed} of {plural(outcome.total, noun)} passed.", _describe_runs(runs, outcome))

    return context.spend(run)


def _describe_runs(runs: Sequence[Run], outcome: RunOutcome) -> str:
    lines = []
    if outcome.lift or outcome.models:
        lines.append(outcome.model_dump_json(include={"lift", "models", "differing_checks"}, exclude_none=True))
    for run in runs:
        tested = f"{run.engine} {run.model}" if outcome.models else run.engine
        for trial in run.trials:
            reasons = "; ".join(words.failure_lines(trial))
            lines.append(clip(f"{trial.case_id} ({tested}, {trial.configuration}): {trial.status} {reasons}", 1000))
    return "\n".join(lines)


def diagnose(context: ChatContext, _: Nothing) -> str:
    options, budget = context.trial_options(), context.allowance.budget
    found = context.spend(lambda: diagnose_skill(context.location, options, budget=budget))
    print_diagnoses(context.console, found.causes)
    if found.failures:
        context.progress.status = "failed"
    return told(f"{plural(len(found.failures), 'case')} failed.", found, root=context.location.root)


def show_trial(context: ChatContext, arguments: OneCase) -> str:
    runs = recent_runs(state_dir(context.location.root, context.options.state_dir), _RESULTS_SEARCHED)
    trial = next((trial for run in runs for trial in run.primary if trial.case_id == arguments.case), None)
    if trial is None:
        raise ToolFailure("No recent result holds that case. Check its id, or run it first.")
    shown = {"status", "prompt", "response", "checks", "transcript", "skill_loaded", "error", "stderr"}
    return told("The latest stored trial of that case.", trial.model_dump_json(include=shown, exclude_none=True))


def show_diff(context: ChatContext, _: Nothing) -> str:
    found = repair_status(context.location, context.options)
    nothing = "No repair is open." if found.state == "none" else "The repair changes nothing yet."
    say(context.console, diff_text(found.diff) if found.diff else plain(nothing))
    waiting = [f"Patch {a.number} waits ({a.verdict}: {a.detail})\n{a.diff}" for a in found.waiting]
    headline = "The user now sees what the repair would change in their folder." if found.diff else nothing
    return told(headline, "\n".join([found.diff, *waiting]).strip())
