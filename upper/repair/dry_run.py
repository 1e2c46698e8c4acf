"""`fix --dry-run`: what repairing these skills is likely to take. Nothing is run, asked or written."""

from collections.abc import Sequence

from upper.engines.registry import canonical_name
from upper.evaluate.options import TrialOptions
from upper.evaluate.subject import Subject
from upper.repair.earlier import add_earlier_results, recent_trials
from upper.repair.estimate import PlannedCase, estimate
from upper.repair.lifecycle import subject_on
from upper.repair.run import history_to_read
from upper.repair.settings import FixSettings
from upper.repair.version import plan_of
from upper.results.read import read_run
from upper.results.repair import DryRun, SkillEstimate
from upper.results.state import state_dir
from upper.results.trial import Trial
from upper.skill.find import SkillLocation
from upper.skill.read import read_skill
from upper.suite.load import NoSuite
from upper.system.errors import NotSetUp
from upper.system.events import warn


def dry_run(locations: Sequence[SkillLocation], options: TrialOptions, settings: FixSettings) -> DryRun:
    """Return an estimate for each skill that has evals."""
    skills = []
    for location in locations:
        try:
            skills.append(_estimate_for(location, options, settings))
        except NoSuite:
            if settings.search.is_wanted:
                name = read_skill(location.root).name
                skills.append(SkillEstimate(skill=name, path=str(location.root), runs=0, runs_if_healthy=0))
                continue
            if len(locations) == 1:
                raise
            warn(f"{location.root} has no evals, so it is left out.")
    if settings.search.is_wanted:
        warn("This leaves out the model's search for faults, and the runs of any eval case that it writes.")
    return DryRun(skills=skills)


def _estimate_for(location: SkillLocation, options: TrialOptions, settings: FixSettings) -> SkillEstimate:
    subject = subject_on(location, None, options)
    state = state_dir(location.root, options.state_dir)
    try:
        plan = plan_of(subject, options)
    except NotSetUp as lack:
        # Without a plan there is no fingerprint, so no earlier trial is known to still count.
        cases = _cases_not_run(subject, options)
        trials = read_run(settings.result).primary if settings.result else recent_trials(subject, state)
        warn(f"{_what_is_unpriced(trials)} A real `fix` would stop here: {lack}")
    else:
        history = history_to_read(location, options)
        add_earlier_results(history, subject, plan, state, settings.result)
        histories = history.of(plan)
        cases = [PlannedCase.of(case) for case in histories]
        trials = [trial for case in histories for trial in case.known] or recent_trials(subject, state)
    likely = estimate(cases, trials, options.parallelism or subject.suite.parallelism, settings)
    return SkillEstimate(skill=subject.skill.name, path=str(location.root), **likely.model_dump())


def _cases_not_run(subject: Subject, options: TrialOptions) -> list[PlannedCase]:
    engines = list(dict.fromkeys(map(canonical_name, options.engines)))
    suffixes = [f"@{engine}" for engine in engines] if len(engines) > 1 else [""]
    return [PlannedCase(case.id + suffix, case) for suffix in suffixes for case in subject.suite.cases]


def _what_is_unpriced(trials: Sequence[Trial]) -> str:
    if any(trial.measured for trial in trials):
        return "The cost and time are those of earlier results. Runs on any other model cannot be priced."
    return "The runs are counted, but cannot be priced or timed."
