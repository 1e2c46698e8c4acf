"""The one-shot baseline: run the cases, ask once for a better skill, run them again."""

import re
from typing import get_args

from benchmarks.repair.methods.shared import GOAL, all_passed, ask_fixer, feedback, pack, rules_for, unpack
from benchmarks.repair.score import Result
from benchmarks.repair.stage import Stage
from upper.evaluate.budget import Budget, Limits
from upper.results.repair import Cause
from upper.system.prompts import quote

PROMPT = """{goal}

The skill:
{skill}

The results of its cases:
{results}

{rules}

On your first line write `CAUSE:` and why the cases fail, as one or more of: instructions, script, trigger (the skill \
loads at the wrong times), packaging (bad frontmatter, a missing file), eval (a case is wrong), flaky, environment, \
app (the app under test has a defect), unknown. Below it write the repaired skill in full, or nothing if it should \
stay as it is. Add no explanation."""
_CAUSE_LINE = re.compile(r"^\W*causes?\W*:(.*)\n?", re.IGNORECASE | re.MULTILINE)


def repair(stage: Stage, limits: Limits) -> Result:
    budget, shipped = Budget(limits), stage.task.shipped()
    trials = stage.run(shipped, stage.task.visible, budget)
    if all_passed(trials):
        return Result(files=shipped, says_passed=True, spent=budget.spent, causes=set())
    results = "\n\n".join(feedback(stage, trial) for trial in trials)
    prompt = PROMPT.format(
        goal=GOAL, skill=quote(pack(shipped), "skill"), results=quote(results, "results"), rules=rules_for(shipped)
    )
    causes, text = split_reply(ask_fixer(stage, budget, prompt))
    files = unpack(text, shipped)
    passed = files != shipped and all_passed(stage.run(files, stage.task.visible, budget))
    blockers = frozenset(() if passed else causes)
    return Result(files=files, says_passed=passed, spent=budget.spent, causes=causes, blockers=blockers)


def split_reply(reply: str) -> tuple[set[Cause], str]:
    line = _CAUSE_LINE.search(reply)
    words = re.findall(r"[a-z]+", re.sub(r"\(.*?\)", "", line[1].lower())) if line else []
    text = re.sub(r"</?skill-[0-9a-f]+>", "", _CAUSE_LINE.sub("", reply, count=1))
    return {cause for cause in get_args(Cause) if cause in words}, text
