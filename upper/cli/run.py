"""`upper run`."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from upper.cli.background import detach as run_detached
from upper.cli.flags import AsJson, BudgetFlags, ChangedSince, Detach, Record, SkillPaths, TrialFlags, pairs
from upper.cli.output import FAILED, OK, print_json
from upper.evaluate.options import TrialOptions
from upper.system.errors import UpperError
from upper.system.events import Event, listening

if TYPE_CHECKING:
    from upper.evaluate.run import RunOptions
    from upper.evaluate.subject import Subject
    from upper.skill.find import SkillLocation


@dataclass(frozen=True)
class SuiteFlags:
    include_case_name: Annotated[list[str] | None, Option(metavar="GLOB", help="Only cases with such an id.")] = None
    exclude_case_name: Annotated[list[str] | None, Option(metavar="GLOB", help="No cases with such an id.")] = None
    baseline: Annotated[bool, Option("--baseline", help="Also run without the skill; say if it helps.")] = False
    repeat: Annotated[int, Option(min=1, metavar="N", help="Run N times, as N new iterations.")] = 1
    iteration: Annotated[int, Option(min=0, metavar="N", help="Run N times, rewriting iterations 1 to N.")] = 0
    output_dir: Annotated[Path | None, Option(help="Where the iteration folders go.")] = None
    workspace: Annotated[Path | None, Option(help="Run every case in this existing folder, one at a time.")] = None
    no_delete: Annotated[bool, Option("--no-delete", help="Keep each trial's workspace.")] = False

    def options(self, models: Sequence[str]) -> "RunOptions":
        from upper.evaluate.run import RunOptions

        return RunOptions(
            include=self.include_case_name or (),
            exclude=self.exclude_case_name or (),
            baseline=self.baseline,
            iterations=self.iteration,
            output_dir=self.output_dir,
            workspace=self.workspace,
            keep_workspaces=self.no_delete,
            models=models if len(models) > 1 else (),
            repeat=self.repeat,
        )


@dataclass(frozen=True)
class OutputFlags:
    format: Annotated[list[str] | None, Option(help="json, junit, html or markdown. Default: the suite's.")] = None
    event_log: Annotated[Path | None, Option(metavar="FILE", help="Write progress as JSON Lines.")] = None
    event_attribute: Annotated[list[str] | None, Option(metavar="KEY=VALUE", help="Added to each event.")] = None
    verbose: Annotated[int, Option("--verbose", "-v", count=True, help="Show every check; twice, every reply.")] = 0
    record: Record = None
    as_json: AsJson = False


@dataclass(frozen=True)
class SkillUpFlags:
    """So that a skill-up command line runs as it is."""

    config: Annotated[Path | None, Option(metavar="FILE", help="A skill-up user config, for its `env`.")] = None
    auto: Annotated[bool, Option("--auto", help="No effect: upper always finds evals.json.")] = False
    cleanup_sessions: Annotated[bool, Option("--cleanup-sessions", help="No effect.")] = False

    def apply(self) -> None:
        if self.config and not self.config.is_file():
            raise UpperError("--config: there is no such file", self.config)
        if self.config:
            os.environ["SKILL_UP_CONFIG"] = str(self.config.resolve())


def run(
    trial: TrialFlags,
    suite: SuiteFlags,
    budget: BudgetFlags,
    output: OutputFlags,
    skill_up: SkillUpFlags,
    skills: SkillPaths = None,
    on: Annotated[
        Literal["branch", "folder"] | None, Option(help="Default: the branch while a repair is open.")
    ] = None,
    staged: Annotated[
        bool, Option("--staged", help="Script tests, then the instructions alone, then the agent.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list the cases that would run.")] = False,
    changed_since: ChangedSince = None,
    detach: Detach = False,
) -> int:
    """Run the evals of one skill, several, or all in a tree. Exits 1 if a case fails or ends in an error."""
    from upper.cli.run_output import list_cases, print_outcome, run_object
    from upper.evaluate.budget import Budget
    from upper.evaluate.catalogue import Catalogue
    from upper.repair.lifecycle import subject_on
    from upper.report.terminal import showing
    from upper.skill.find import find_skills

    skill_up.apply()
    _check_output(output, dry_run)
    locations, options, settings = find_skills(skills, changed_since), trial.options(), suite.options(trial.model or ())
    load, spending = partial(subject_on, on=on, options=options), Budget(budget.limits())
    if detach and locations and not dry_run:
        _check_before_detaching(locations, load, options, settings)
        return run_detached([location.root for location in locations], options.state_dir, output.as_json)
    with ExitStack() as stack:
        console = stack.enter_context(showing(output.as_json))
        if dry_run:
            return list_cases(console, locations, load, settings, output.as_json)
        _start_logs(stack, output)
        states: list[Path] = []
        around = partial(_running, options, settings, output.format, stack.enter_context(ExitStack()), states)
        catalogue = Catalogue(options=options, run=settings, budget=spending, load=load, around=around, staged=staged)
        results = catalogue.run_skills(locations)
        print_outcome(console, results, output.verbose)
        value = run_object(results, spending)
        _remember(states, value)
    if output.as_json:
        print_json(value)
    return FAILED if value["failed"] or value["errored"] or value["errors"] or value["out_of_budget"] else OK


def _check_output(output: OutputFlags, dry_run: bool) -> None:
    from upper.report.files import check_formats

    check_formats(output.format or ())
    if output.event_log and dry_run:
        raise UpperError("--event-log cannot go with --dry-run")
    if output.event_attribute and not output.event_log:
        raise UpperError("--event-attribute needs --event-log")


def _check_before_detaching(
    locations: Sequence["SkillLocation"],
    load: Callable[["SkillLocation"], "Subject"],
    options: TrialOptions,
    settings: "RunOptions",
) -> None:
    from upper.evaluate.run import plan_suite, select_cases

    if len(locations) == 1:
        subject = load(locations[0])
        plan_suite(subject, options, settings, select_cases(subject.suite, settings))


def _start_logs(stack: ExitStack, output: OutputFlags) -> None:
    if output.event_log:
        from upper.report.event_log import event_log

        stack.enter_context(event_log(output.event_log, pairs("--event-attribute", output.event_attribute)))
    if output.record:
        from upper.models.recording import recording

        stack.enter_context(recording(output.record))


@contextmanager
def _running(
    options: TrialOptions,
    settings: "RunOptions",
    formats: Sequence[str] | None,
    marks: ExitStack,
    states: list[Path],
    subject: "Subject",
) -> Iterator[None]:
    """Writes the skill's reports. Its mark stays until the outcome is stored, since `status --wait` reads that next."""
    from upper.repair.running import marked_running
    from upper.report.files import write_run_reports
    from upper.results.events import IterationFinished
    from upper.results.state import open_state_dir, state_dir

    def write_reports(event: Event) -> None:
        if isinstance(event, IterationFinished) and event.run.path:
            write_run_reports(event.run, formats or subject.suite.report_formats, event.run.path.parent)

    if not settings.output_dir or state_dir(subject.home, options.state_dir).is_dir():
        states.append(state := open_state_dir(subject.home, options.state_dir))
        marks.enter_context(marked_running(state))
    with listening(write_reports):
        yield


def _remember(states: Sequence[Path], value: dict[str, Any]) -> None:
    from upper.results.state import remember_last

    for state in states:
        remember_last(state, "run", value)
