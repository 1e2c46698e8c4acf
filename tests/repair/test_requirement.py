import pytest

from upper.evaluate.grading.text_checks import Text
from upper.repair.fixers.requirement import Requirement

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
        (BY_PATTERN.has(r"\d+ EUR"), r"the reply matches /\d+ EUR/"),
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
        ("It does not invent figures", "Use only the given figures.", "Use only the given figures."),
    ],
)
def test_a_rule_keeps_the_words_and_the_sense_of_its_check(check, answer, rule):
    assert Requirement(check).rule_from(answer) == rule
