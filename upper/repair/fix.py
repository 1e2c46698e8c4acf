"""`fix` for one skill or a catalogue: one budget, one pool of trials, a branch for each skill."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import partial

from upper.evaluate.budget import Budget, Limits
from upper.evaluate.options import TrialOptions
from upper.evaluate.pool import TrialPool
from upper.evaluate.script_test_files import marked_tests
from upper.evaluate.subject import load_subject_or_bare
from upper.findings.search import SEARCH_HINT, Search
from upper.models.select import NoModel, choose_fixer, open_model
from upper.repair.fix_skill import fix_skill
from upper.repair.git.opening import find_repair, locked_repair
from upper.repair.git.publish import follow_pushed_branch
from upper.repair.limits import shared_budget, skill_budget
from upper.repair.removed_findings import has_a_test
from upper.repair.run import RepairRun
from upper.repair.settings import FixSettings
from upper.results.events import Blocked
from upper.results.repair import Blocker, FixOutcome, RepairStatus, SkillOutcome
from upper.results.state import remember_last, state_dir
from upper.skill.find import SkillLocation
from upper.suite.load import NoSuite, load_suite
from upper.suite.model import DEFAULT_PARALLELISM, Suite
from upper.system.errors import UpperError
from upper.system.events import emit, warn
from upper.system.secrets import redact
from upper.system.stop import POLL_SECONDS, Stopped, check_stop, stop_scope

_WORST_FIRST: tuple[RepairStatus, ...] = ("interrupted", "out_of_budget", "blocked", "passed")


def fix_skills(
    locations: Sequence[SkillLocation],
    options: TrialOptions,
    limits: Limits,
    settings: FixSettings | None = None,
    *,
    parent: Budget | None = None,
    selected: bool = False,
) -> FixOutcome:
    """With one skill, bad input raises UpperError. With several, it blocks only the skill that has it.

    `selected` says that a filter chose these from a catalogue, so that one or none is treated like several.
    """
    settings = settings or FixSettings()
    if settings.result and len(locations) > 1:
        raise UpperError("--result belongs to one skill; name only that one")
    options = settings.search.trial_options(options)
    alone = len(locations) == 1 and not selected
    suggested = _suite_of(locations[0], options, settings.search).parallelism if alone else DEFAULT_PARALLELISM
    parallelism = options.parallelism or suggested
    options, budget = with_fixer(options), shared_budget(limits, parent)
    with TrialPool(options, budget, parallelism) as pool:
        job = _Job(options, settings, budget, pool, parallelism)
        skills = [job.fix(locations[0])] if alone else job.fix_all(locations)
    if locations and not skills and not selected:
        raise UpperError("none of these skills has evals; `upper add-evals` writes some, and --audit needs none")
    outcome = FixOutcome(status=_worst(skills), spent=budget.spent, skills=skills)
    for location in locations:
        folder = state_dir(location.root, options.state_dir)
        if folder.is_dir() and (own := [skill for skill in skills if skill.path == str(location.root)]):
            last = FixOutcome(status=_worst(own), spent=outcome.spent, skills=own)
            try:
                remember_last(folder, "fix", last.model_dump(mode="json"))
            except (UpperError, OSError) as error:
                warn(f"`upper status` will not show this outcome: {error}")
    return outcome


def with_fixer(options: TrialOptions) -> TrialOptions:
    """A named fixer is checked before anything is spent. Having none is an error only once one is needed."""
    try:
        name = choose_fixer(options.fixer)
    except NoModel:
        if options.fixer:
            raise
        return options
    open_model(name)
    return replace(options, fixer=name)


def _suite_of(location: SkillLocation, options: TrialOptions, search: Search) -> Suite:
    """Bad input shows here, before a repair is opened for it."""
    repair = find_repair(location, options)
    tip = repair.version(repair.require_merged_edits()) if repair and repair.has_commits else None
    if tip and (tip.plan_error or tip.suite):
        return tip.subject.suite
    try:
        return load_suite(location.root, location.suite_file)
    except NoSuite as error:
        subject = tip.subject if tip else load_subject_or_bare(location.root, location.suite_file)
        if search.is_wanted or marked_tests(subject.files) or (repair and has_a_test(repair.journal, subject.files)):
            return subject.suite
        raise NoSuite(f"{error.message}. {SEARCH_HINT} Those need no suite", error.file) from error


def _worst(skills: Sequence[SkillOutcome]) -> RepairStatus:
    return min((skill.status for skill in skills), key=_WORST_FIRST.index, default="passed")


@dataclass(frozen=True)
class _Job:
    options: TrialOptions
    settings: FixSettings
    budget: Budget
    pool: TrialPool
    parallelism: int

    def fix(self, location: SkillLocation) -> SkillOutcome:
        follow = partial(follow_pushed_branch, remote_name=self.settings.remote) if self.settings.publishes else None
        with locked_repair(location, self.options, follow) as repair:
            budget = skill_budget(self.budget, len(repair.tip.plan))
            return fix_skill(RepairRun.on(repair, self.pool, budget, self.settings), self.parallelism)

    def fix_all(self, locations: Sequence[SkillLocation]) -> list[SkillOutcome]:
        with ThreadPoolExecutor(self.parallelism) as threads, stop_scope() as scope:
            futures = [threads.submit(copy_context().run, self._fix_among_many, at) for at in locations]
            while not all(future.done() for future in futures):
                try:
                    # A signal that lands on another thread does not end an endless wait.
                    wait(futures, POLL_SECONDS)
                except KeyboardInterrupt:
                    scope.request()
        return [outcome for future in futures if (outcome := future.result())]

    def _fix_among_many(self, location: SkillLocation) -> SkillOutcome | None:
        try:
            return self._fix_or_block(location)
        except Stopped:
            return SkillOutcome(skill=location.root.name, path=str(location.root), status="interrupted")

    def _fix_or_block(self, location: SkillLocation) -> SkillOutcome | None:
        try:
            check_stop()
            _suite_of(location, self.options, self.settings.search)
            return self.fix(location)
        except NoSuite:
            warn(f"{location.root} has no evals, so it is left out.")
            return None
        except Exception as error:  # Even a fault of upper's own must not cost the other skills their summary.
            check_stop()  # Ctrl-C also reaches git, whose failure is then no news.
            blocker = _blocker_for(error, location)
            emit(Blocked(location.root.name, blocker))
            return SkillOutcome(skill=location.root.name, path=str(location.root), status="blocked", blockers=[blocker])


def _blocker_for(error: Exception, location: SkillLocation) -> Blocker:
    if not isinstance(error, UpperError | OSError):
        step = "This is a fault in upper. Run `upper fix` on this skill alone to see where."
        return Blocker(cause="unknown", cases=[], detail=redact(repr(error)), next_step=step)
    in_skill = isinstance(error, UpperError) and (error.file or "").startswith(f"{location.root}/")
    step = "Mend what the message names, then run `upper fix` again."
    return Blocker(
        cause="packaging" if in_skill else "environment", cases=[], detail=redact(str(error)), next_step=step
    )
