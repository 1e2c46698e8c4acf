"""Run new cases once with the skill and once without."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from upper.evaluate.budget import Budget, OutOfBudget
from upper.evaluate.options import TrialOptions
from upper.evaluate.pool import TrialPool
from upper.evaluate.request import plan_trials
from upper.evaluate.subject import Subject
from upper.results.state import open_state_dir
from upper.results.trial import Status, Trial
from upper.results.tryouts import keep_tryout
from upper.suite.model import Case
from upper.system.errors import UpperError
from upper.system.text import clip


@dataclass
class Tryout:
    with_skill: Status | None = None
    without_skill: Status | None = None
    failures: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def try_cases(
    subject: Subject,
    cases: Sequence[Case],
    options: TrialOptions,
    budget: Budget,
    confirm: Callable[[str], bool] | None,
    known: Mapping[str, Trial] | None = None,
) -> dict[str, Tryout]:
    """The cases are already saved, so whatever keeps one from running is a warning.

    `known` holds trials that need not run again, by fingerprint.
    """
    reaching = [case for case in cases if case.needs_service]
    if reaching and not options.allow_services and confirm:
        listed = "; ".join(f"{case.id}: {case.needs_service}" for case in reaching)
        options = replace(options, allow_services=confirm(f"Run the cases that reach a real service ({listed})?"))
    runnable = [case for case in cases if options.allow_services or not case.needs_service]
    trials: list[Trial] = []
    stopped_by = ""
    try:
        _run(subject, runnable, options, budget, known or {}, trials)
    except (UpperError, OutOfBudget) as error:
        stopped_by = str(error)
    if trials:
        state = open_state_dir(subject.home, options.state_dir)
        for trial in trials:
            keep_tryout(state, trial)
    return {
        case.id: _sum_up(case, [trial for trial in trials if trial.case_id == case.id], stopped_by)
        if case in runnable
        else Tryout(warnings=[f"not tried: it reaches {case.needs_service}; --allow-services lets it run"])
        for case in cases
    }


def _run(
    subject: Subject,
    cases: Sequence[Case],
    options: TrialOptions,
    budget: Budget,
    known: Mapping[str, Trial],
    done: list[Trial],
) -> None:
    if not cases:
        return
    behaviours = [case for case in cases if case.should_trigger is None]
    requests = plan_trials(subject, options, cases)
    requests += plan_trials(subject, options, behaviours, configuration="without_skill") if behaviours else []
    done += [known[request.fingerprint] for request in requests if request.fingerprint in known]
    requests = [request for request in requests if request.fingerprint not in known]
    with budget.timed(), TrialPool(options, budget, options.parallelism or subject.suite.parallelism) as pool:
        pool.run(requests, skill=subject.skill.name, label="new cases", on_trial=lambda _, trial: done.append(trial))


def _sum_up(case: Case, trials: Sequence[Trial], stopped_by: str) -> Tryout:
    own = [trial for trial in trials if trial.configuration == "with_skill"]
    bare = [trial for trial in trials if trial.configuration == "without_skill"]
    tryout = Tryout(_worst(own), _worst(bare))
    tryout.failures = list(dict.fromkeys(check.text for trial in own for check in trial.failed_checks))
    if not own:
        tryout.warnings.append(f"not tried: {stopped_by}")
    elif not bare and case.should_trigger is None:
        tryout.warnings.append(f"not tried without the skill: {stopped_by}")
    if unmeasured := next((trial for trial in trials if not trial.measured), None):
        tryout.warnings.append(f"could not be measured: {clip(unmeasured.error or unmeasured.status, 300)}")
    for trial in own:
        tryout.warnings += [f"a criterion got no score: {check.text}" for check in trial.checks if check.unseen]
    if tryout.without_skill == "PASS":
        tryout.warnings.append("it passes without the skill")
    return tryout


def _worst(trials: Sequence[Trial]) -> Status | None:
    """Over several engines."""
    order: tuple[Status, ...] = ("FAIL", "ERROR", "SKIP", "PASS")
    return min((trial.status for trial in trials), key=order.index, default=None)
