"""`fix --dry-run`: what repairing these skills is likely to take. Nothing is run, asked or written."""

from collections.abc import Sequence

from upper.evaluate.options import TrialOptions
from upper.repair.earlier import add_earlier_results, recent_results
from upper.repair.estimate import estimate
from upper.repair.lifecycle import subject_on
from upper.repair.run import history_to_read
from upper.repair.settings import FixSettings
from upper.repair.version import plan_of
from upper.results.repair import DryRun, SkillEstimate
from upper.results.state import state_dir
from upper.skill.find import SkillLocation
from upper.skill.read import read_skill
from upper.suite.load import NoSuite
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
    plan = plan_of(subject, options)
    history = history_to_read(location, options)
    add_earlier_results(history, subject, plan, state, settings.result)
    cases = history.of(plan)
    trials = [trial for case in cases for trial in case.known]
    if not trials:
        trials = [trial for result in recent_results(subject, state) for trial in result.primary]
    likely = estimate(cases, trials, options.parallelism or subject.suite.parallelism, settings)
    return SkillEstimate(skill=subject.skill.name, path=str(location.root), **likely.model_dump())
