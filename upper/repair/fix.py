"""`fix` for one skill or a catalogue: one budget, one pool of trials, a branch for each skill."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import dataclass, replace

from upper.evaluate.budget import Budget, Limits, MeteredModel
from upper.evaluate.options import TrialOptions
from upper.evaluate.pool import TrialPool
from upper.models.select import NoModel, choose_fixer, open_model
from upper.repair.fix_one import SkillFix
from upper.repair.limits import shared_budget, skill_budget
from upper.repair.state import find_repair, locked_repair
from upper.repair.work import FixSettings, Work
from upper.results.repair import Blocker, FixOutcome, RepairStatus, SkillOutcome
from upper.results.state import remember_last, state_dir
from upper.skill.find import SkillLocation
from upper.suite.load import NoSuite, load_suite
from upper.suite.model import DEFAULT_PARALLELISM, Suite
from upper.system.errors import UpperError
from upper.system.events import warn
from upper.system.stop import Stopped, check_stop, stop_scope

_WORST_FIRST: tuple[RepairStatus, ...] = ("interrupted", "out_of_budget", "blocked", "passed")


def fix_skills(
    locations: Sequence[SkillLocation],
    options: TrialOptions,
    limits: Limits,
    settings: FixSettings | None = None,
    *,
    parent: Budget | None = None,
) -> FixOutcome:
    """With one skill, bad input raises UpperError. With several, it blocks only the skill that has it."""
    settings = settings or FixSettings()
    if settings.result and len(locations) > 1:
        raise UpperError("--result belongs to one skill; name only that one")
    suggested = _suite_of(locations[0], options).parallelism if len(locations) == 1 else DEFAULT_PARALLELISM
    parallelism = options.parallelism or suggested
    options, budget = with_fixer(options), shared_budget(limits, parent)
    with TrialPool(options, budget, parallelism) as pool:
        job = _Job(options, settings, budget, pool, parallelism)
        skills = [job.fix(locations[0])] if len(locations) == 1 else job.fix_all(locations)
    if locations and not skills:
        raise UpperError("none of these skills has evals; `upper add-evals` writes some")
    outcome = FixOutcome(status=_worst(skills), spent=budget.spent, skills=skills)
    for location in locations:
        folder = state_dir(location.root, options.state_dir)
        if folder.is_dir() and (own := [skill for skill in skills if skill.path == str(location.root)]):
            last = FixOutcome(status=_worst(own), spent=outcome.spent, skills=own)
            remember_last(folder, "fix", last.model_dump(mode="json"))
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


def _suite_of(location: SkillLocation, options: TrialOptions) -> Suite:
    """Bad input shows here, before a repair is opened for it."""
    repair = find_repair(location, options)
    if repair and repair.has_commits:
        return repair.version(repair.require_merged_edits()).subject.suite
    return load_suite(location.root, location.suite_file)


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
        with locked_repair(location, self.options) as repair:
            work = Work.on(repair, self.pool, skill_budget(self.budget, len(repair.tip.plan)), self.settings)

            def model() -> MeteredModel:
                return MeteredModel(open_model(self.options.fixer or choose_fixer(None)), work.budget)

            return SkillFix(work, model, self.parallelism).run()

    def fix_all(self, locations: Sequence[SkillLocation]) -> list[SkillOutcome]:
        with ThreadPoolExecutor(self.parallelism) as threads, stop_scope() as scope:
            futures = [threads.submit(copy_context().run, self._fix_among_many, at) for at in locations]
            try:
                wait(futures)
            except KeyboardInterrupt:
                scope.request()
                wait(futures)
        return [outcome for future in futures if (outcome := future.result())]

    def _fix_among_many(self, location: SkillLocation) -> SkillOutcome | None:
        name, path = location.root.name, str(location.root)
        try:
            check_stop()
            _suite_of(location, self.options)
            return self.fix(location)
        except Stopped:
            return SkillOutcome(skill=name, path=path, status="interrupted")
        except NoSuite:
            warn(f"{path} has no evals, so it is left out.")
            return None
        except (UpperError, OSError) as error:
            in_skill = isinstance(error, UpperError) and (error.file or "").startswith(f"{path}/")
            step = "Mend what the message names, then run `upper fix` again."
            blocker = Blocker(
                cause="packaging" if in_skill else "environment", cases=[], detail=str(error), next_step=step
            )
            return SkillOutcome(skill=name, path=path, status="blocked", blockers=[blocker])
