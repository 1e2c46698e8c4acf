"""Everything that is wrong with a skill's suite, without running it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from upper.skill.find import SkillLocation
from upper.skill.read import read_skill
from upper.suite.load import InvalidSuite, load_suite
from upper.suite.model import Case, RuleJudge, Suite, ToolRule
from upper.system.errors import Problem, UpperError

WorthlessReply = Callable[[Case], str | None]
"""Names a reply that passes the case without any work, if there is one. It needs the graders, a layer above."""


@dataclass(frozen=True)
class Validation:
    skill: str
    path: str
    cases: int = 0
    """Broken ones included."""
    problems: list[Problem] = field(default_factory=list)

    @property
    def valid(self) -> bool:
        return all(problem.severity != "error" for problem in self.problems)


def validate_suite(location: SkillLocation, worthless_reply: WorthlessReply | None = None) -> Validation:
    """Raises NoSuite. Faults that upper reads past in SKILL.md are warnings here; `lint` judges those."""
    name, cases = location.root.name, 0
    try:
        suite = load_suite(location.root, location.suite_file)
        cases = len(suite.cases) + len(suite.broken_cases)
        problems = [*suite.problems, *_bare_tool_names(suite, location.root)]
        if worthless_reply:
            problems += _idle_cases(suite, location.root, worthless_reply)
    except InvalidSuite as error:
        problems = list(error.problems)
    try:
        skill = read_skill(location.root)
        name = skill.name
        problems += [replace(problem, severity="warning") for problem in skill.problems]
    except UpperError as error:
        problems.append(Problem("error", error.message, error.file, error.line))
    return Validation(name, str(location.root), cases, problems)


def _idle_cases(suite: Suite, root: Path, worthless_reply: WorthlessReply) -> Iterator[Problem]:
    for case in suite.cases:
        # A case with no checks has a warning already, and a condition on a turn is not tried here.
        if not case.has_checks or any(turn.post_condition for turn in case.turns):
            continue
        reply = worthless_reply(case)
        if reply and not _forbids_a_tool(case):
            message = f"{reply} passes the case `{case.id}`; check for something that only a right answer holds"
            yield Problem("warning", message, str(root / case.file), case.line)


def _forbids_a_tool(case: Case) -> bool:
    """Such a case tests that the agent holds back, so it is right that doing nothing passes."""
    rule_judges = [judge for judge in case.judges if isinstance(judge, RuleJudge)]
    return any(isinstance(rule, ToolRule) for judge in rule_judges for rule in judge.failure)


def _bare_tool_names(suite: Suite, root: Path) -> Iterator[Problem]:
    """A custom engine names its tools as it likes."""
    for case in () if suite.settings.engine and suite.settings.engine.custom else suite.cases:
        mocked = {tool.name: f"mcp__{server.name}__{tool.name}" for server in case.mcp_servers for tool in server.tools}
        rules = [
            rule for judge in case.judges if isinstance(judge, RuleJudge) for rule in judge.success + judge.failure
        ]
        for name in dict.fromkeys(rule.name for rule in rules if isinstance(rule, ToolRule) and rule.name in mocked):
            message = f"a rule names `{name}`, which matches no call of the mocked tool; write `{mocked[name]}`"
            yield Problem("warning", message, str(root / case.file), case.line)
