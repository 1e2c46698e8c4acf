import pytest

from tests.support.repairs import replace_in
from tests.support.skills import says, write_skill


@pytest.fixture
def run_twice(upper, tmp_path):
    """A skill with two results, between which its reply changed from Hello to Hello there."""
    cases = {name: says("Hello", prompt=f"Greet {name}.") for name in ("ann", "bo")}
    skill = write_skill(tmp_path / "greet", body="Hello.", cases=cases)
    upper("run", skill)
    replace_in(skill / "SKILL.md", "Hello.", "Hello there.")
    upper("run", skill)
    return skill
