from types import SimpleNamespace

import pytest

from upper.evaluate.grading.text_checks import Text
from upper.repair.fixers.requirement import Requirement, requirements_of

PLAIN, BY_PATTERN = Text("the reply", ""), Text("the reply", "", by_pattern=True)


@pytest.mark.parametrize(
    ("check", "question"),
    [
        (PLAIN.has("fix:"), "the reply contains `fix:`"),
        (BY_PATTERN.has(r"^\s*Dear"), "the reply starts with `Dear`"),
        (BY_PATTERN.has(r"(?i)\bthank you\b"), "the reply contains `thank you`"),
        (BY_PATTERN.has(r"完成\.$"), "the reply ends with `完成.`"),
        (BY_PATTERN.has("^a/b$"), "the reply is exactly `a/b`"),
        (BY_PATTERN.lacks("^Well,"), "the reply does not start with `Well,`"),
        (BY_PATTERN.has(r"\d+ EUR"), "the reply contains `<number> EUR`"),
        (BY_PATTERN.has(r"(?m)^- \w"), "the reply has a line that starts with `- <text>`"),
        (BY_PATTERN.has(r"\d{4}"), r"the reply matches /\d{4}/"),
        (BY_PATTERN.has("yes|no"), "the reply matches /yes|no/"),
        (BY_PATTERN.has_any(["yes", "no"]), "the reply matches one of /yes/, /no/"),
    ],
)
def test_a_pattern_that_is_only_text_is_put_in_words(check, question):
    assert Requirement(check.text).question == question


@pytest.mark.parametrize(
    ("check", "answer", "rule"),
    [
        (PLAIN.has("fix:").text, "The reply must contain `fix:`", 'The reply must contain "fix:".'),
        (PLAIN.has("fix:").text, "The reply must contain `fix`", None),
        (PLAIN.has("fix:").text, "The reply must not contain `fix:`", None),
        (PLAIN.lacks("TODO").text, "The reply must contain `TODO`", None),
        (PLAIN.lacks("TODO").text, "Never write `TODO`", 'Never write "TODO".'),
        (PLAIN.has("not found").text, "The reply must say `not found`", 'The reply must say "not found".'),
        (BY_PATTERN.has("yes|no").text, "The reply must not answer.", None),
        (BY_PATTERN.has(r"\d+ sqm").text, "End with `Stay safe`", None),
        (BY_PATTERN.has(r"\d+ sqm").text, "Write digits, then `sqm`", 'Write digits, then "sqm".'),
        ("It does not invent figures", "Use only the given figures.", "Use only the given figures."),
    ],
)
def test_a_rule_keeps_the_words_and_the_sense_of_its_check(check, answer, rule):
    assert Requirement(check).rule_from(answer) == rule


def test_the_words_of_one_format_are_asked_for_together_and_the_requests_own_are_not():
    failed = [*PLAIN.checks(['"name"', "Northwind", '"company"']), PLAIN.lacks("Sure")]
    trial = SimpleNamespace(prompt="I met Ana from Northwind.", failed_checks=failed)
    assert [requirement.question for requirement in requirements_of(trial)] == [
        "the reply contains the JSON key `name`; the reply contains the JSON key `company`",
        "the reply contains the JSON key `name`",
        "the reply contains the JSON key `company`",
        "the reply does not contain `Sure`",
    ]
