"""A skill that was chosen and failed to load has no fault in its description."""

import pytest

from tests.support.skills import write_skill
from upper.evaluate.subject import load_subject
from upper.repair.causes import Failure, hint_for
from upper.results.trial import Trial


@pytest.mark.parametrize(
    ("load_error", "cause"),
    [
        ("", "trigger"),
        ("Shell command failed: cat: state.txt: No such file or directory", "packaging"),
        ("Shell command failed: bash: gh: command not found", "environment"),
    ],
)
def test_the_cause_of_a_skill_that_did_not_load(load_error, cause, tmp_path):
    subject = load_subject(write_skill(tmp_path / "greet"))
    trial = Trial(case_id="greets", status="FAIL", skill_loaded=False, load_error=load_error)
    assert hint_for(subject, Failure("greets", subject.suite.cases[0], trial), []).cause == cause
