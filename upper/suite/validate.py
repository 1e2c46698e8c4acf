"""Everything that is wrong with a skill's suite, without running it."""

from dataclasses import dataclass, field, replace

from upper.skill.find import SkillLocation
from upper.skill.read import read_skill
from upper.suite.load import InvalidSuite, load_suite
from upper.system.errors import Problem, UpperError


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


def validate_suite(location: SkillLocation) -> Validation:
    """Raises NoSuite. Faults that upper reads past in SKILL.md are warnings here; `lint` judges those."""
    name, cases = location.root.name, 0
    try:
        suite = load_suite(location.root, location.suite_file)
        cases, problems = len(suite.cases) + len(suite.broken_cases), list(suite.problems)
    except InvalidSuite as error:
        problems = list(error.problems)
    try:
        skill = read_skill(location.root)
        name = skill.name
        problems += [replace(problem, severity="warning") for problem in skill.problems]
    except UpperError as error:
        problems.append(Problem("error", error.message, error.file, error.line))
    return Validation(name, str(location.root), cases, problems)
