"""upper itself: what `upper fix` does, in this process so that an embedded model loads once."""

from benchmarks.repair.score import Result
from benchmarks.repair.stage import Stage
from upper.evaluate.budget import Limits
from upper.repair.fix import fix_skills
from upper.repair.lifecycle import subject_on
from upper.skill.find import SkillLocation


def repair(stage: Stage, limits: Limits) -> Result:
    location = SkillLocation(stage.lay_out(stage.folder / "project", stage.task.shipped(), stage.task.visible))
    fixed = fix_skills([location], stage.options, limits)
    if fixed.status == "interrupted":
        raise KeyboardInterrupt
    (outcome,) = fixed.skills
    blockers = frozenset(blocker.cause for blocker in outcome.blockers)
    # The cases that upper adds for itself are no diagnosis.
    patches = [attempt for attempt in outcome.attempts if attempt.purpose == "repair"]
    kept = {attempt.cause for attempt in patches if attempt.verdict == "accepted" and not attempt.undone}
    return Result(
        files=subject_on(location, None, stage.options).installed,
        says_passed=outcome.status == "passed",
        spent=fixed.spent,
        causes=(kept | blockers) or {attempt.cause for attempt in patches},
        blockers=blockers,
    )
