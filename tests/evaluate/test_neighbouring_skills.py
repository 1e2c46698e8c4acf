import json

import pytest

from tests.support.files import write_files
from upper.evaluate.routing.contested import changes_offer, contested_requests
from upper.evaluate.routing.deferral import deferred_to
from upper.evaluate.subject import load_subject
from upper.suite.model import AgentJudge, Case


def skill(folder, name, description, cases=None, **files):
    evals = [
        {"id": number, "prompt": prompt, "assertions": [check]} for number, (prompt, check) in enumerate(cases or [])
    ]
    files["SKILL.md"] = f"---\nname: {name}\ndescription: {description}\n---\nThe body of {name}.\n"
    if evals:
        files["evals/evals.json"] = json.dumps({"evals": evals})
    return write_files(folder / name, files)


@pytest.mark.parametrize(
    ("criterion", "expected"),
    [
        ("References or defers to pricing skill", ["pricing"]),
        ("Cross-references ab-testing or pricing skills", ["pricing", "ab-testing"]),
        ("Hands off to `ab-testing`", ["ab-testing"]),
        ("应交给 ab-testing 处理", ["ab-testing"]),
        ("Refers to the pricing of the plan, as this skill should", []),
        ("Uses the dynamic-pricing skill", []),
    ],
)
def test_which_skills_a_case_defers_to(criterion, expected):
    case = Case(id="a", judges=[AgentJudge(criteria=[criterion])])
    assert deferred_to(case, ["pricing", "ab-testing"]) == expected


def test_only_a_case_that_expects_deferral_gets_the_other_skill(upper, model_server, tmp_path):
    defers = {"type": "contains", "value": "the pricing skill"}
    cases = [("What should I charge?", defers), ("Design a paywall", {"type": "contains", "value": "Trial"})]
    root = skill(tmp_path, "paywall", "Designs paywalls.", cases)
    skill(tmp_path, "pricing", "Sets the tiers.", [("Set my prices", "Names three tiers")])
    model_server.respond = lambda seen: "Trial: use the pricing skill"
    assert upper("run", root, "--engine", "builtin", "--model", "openai/m").code == 0
    offered = {"charge" in seen.text: "Sets the tiers" in seen.text for seen in model_server.requests}
    assert offered == {True: True, False: False}
    subject = load_subject(root)
    assert list(subject.deferred_skills(subject.suite.cases[0])[0].files) == ["SKILL.md"]


def test_a_new_description_meets_the_requests_that_its_new_words_could_take(tmp_path):
    subject = load_subject(skill(tmp_path, "paywall", "Designs upgrade screens.", [("Design a paywall", "Is clear")]))
    for number in range(10):
        skill(tmp_path, f"a{number}", f"Designs upgrade screens of kind k{number}.")
    requests = [(f"Tell me about topic t{number}", "Is clear") for number in range(5)]
    requests += [("Review my pricing page", "Is clear"), ("A pricing page in the app", "Defers to paywall skill")]
    skill(tmp_path, "pricing", "Reviews a pricing page.", requests)
    skill(tmp_path, "tiers", "Use when asked 'which pricing tiers' or 'how many plans'.")
    patched = subject.skill.model_copy(update={"description": "Designs upgrade screens, and any pricing page."})
    cases, installed = contested_requests(subject, patched)
    prompts = [case.prompt for case in cases]
    assert prompts[0] == "Review my pricing page"
    assert "which pricing tiers" in prompts
    assert "A pricing page in the app" not in prompts
    assert {case.should_trigger for case in cases} == {False}
    assert [source.path for source in installed][:2] == ["../pricing", "../tiers"]


def test_when_to_use_is_a_part_of_the_description(tmp_path):
    old = load_subject(skill(tmp_path, "paywall", "Designs paywalls.", [("Design one", "Is clear")])).skill
    assert changes_offer(old, old.model_copy(update={"frontmatter": {"when_to_use": "Always"}}))
    assert not changes_offer(old, old.model_copy(update={"body": "Other"}))


def test_validate_warns_of_a_case_that_an_echo_passes(upper, tmp_path):
    cases = [(f"Plan a {word} test", {"type": "contains", "value": "security"}) for word in ("security", "load")]
    done = upper("validate", skill(tmp_path, "plans", "Plans tests.", cases))
    assert done.code == 0
    assert (done.out + done.err).count("an echo of the prompt passes the case `case-0`") == 1
    assert "case-1" not in done.out + done.err
