from typing import get_args

import pytest

from upper.suite.expected import Expected
from upper.suite.model import Case, Judge, Rule, RuleJudge, TextRule


@pytest.mark.parametrize("kind", [*get_args(Rule), *get_args(Judge)])
def test_every_kind_of_check_says_what_it_expects(kind):
    assert "expects" in vars(kind), "the guards would not see what this kind of check looks for"


def test_a_failure_rule_expects_the_opposite():
    judge = RuleJudge(
        success=[TextRule(kind="output_matches", all=[r"(?i)EUR\s+41\.75"])],
        failure=[TextRule(kind="output_contains", any=["sorry"]), TextRule(kind="output_contains", none=["Total"])],
    )
    expected = Case(id="a", judges=[judge]).expects()
    assert (expected.keywords, expected.forbidden) == (["EUR", "41.75", "Total"], ["sorry"])
    assert Case(id="b").expects().keywords == Expected().keywords == []
