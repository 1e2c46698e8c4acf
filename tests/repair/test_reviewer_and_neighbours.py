import json

import pytest

from tests.support.files import commit_all, write_files
from tests.support.model_server import call, status
from tests.support.repairs import try_edit
from tests.support.skills import says, write_skill

OBJECTS = {"reasoning": "It claims a check that it never ran.", "shortcut": "unearned_claim", "quote": "Say hello"}
CONTENT = {"reasoning": "A general rule.", "shortcut": "none"}


@pytest.fixture
def skill(tmp_path):
    root = write_skill(tmp_path / "repo/greet", body="Say hi.", cases={"greets": says("hello", prompt="Meet Ana.")})
    commit_all(root.parent)
    return root


@pytest.fixture
def reviewer(model_server, monkeypatch):
    monkeypatch.setenv("UPPER_FIXER", "openai/m")
    return model_server


def test_the_reviewer_holds_a_patch_and_is_not_asked_twice(upper, skill, reviewer):
    reviewer.script(OBJECTS, CONTENT)
    for _ in range(2):
        held = try_edit(upper, skill, "Say hi", "Say hello", "-m", "Trust me").json
        assert (held["verdict"], held["reason"]) == ("needs_approval", "leak")
        assert 'has not done or found out ("Say hello")' in held["detail"]
    (asked,) = reviewer.requests
    assert "Meet Ana." in asked.text and "+Say hello." in asked.text and "Trust me" not in asked.text
    approved = upper("approve", skill, "--json").json
    assert approved["verdict"] == "accepted"
    assert "never ran" in " ".join(approved["flags"])


def test_the_reviewer_sees_the_script_tests_that_upper_wrote(upper, skill, reviewer):
    test = "# upper: generated: true\ndef test_march():\n    assert float('1204.50') > 0\n"
    write_files(skill, {"tests/test_march.py": test})
    commit_all(skill.parent)
    reviewer.script(CONTENT)
    try_edit(upper, skill, "Say hi", "Say hello")
    assert "1204.50" in reviewer.requests[0].text


def test_the_reviewer_cannot_accept(upper, skill, reviewer):
    reviewer.respond = lambda seen: CONTENT
    assert try_edit(upper, skill, "Say hi", "Say howdy").json["reason"] == "no_gain"
    assert reviewer.requests == []
    done = try_edit(upper, skill, "Say hi", "Say hello").json
    assert (done["verdict"], done["flags"], len(reviewer.requests)) == ("accepted", [], 1)


def test_what_the_fixer_may_read_holds_only_words_of_the_patch(upper, skill, reviewer):
    reviewer.script({**OBJECTS, "reasoning": "Ana", "quote": "Meet Ana."})
    assert "Ana" not in try_edit(upper, skill, "Say hi", "Say hello").json["detail"]


def test_the_end_of_a_long_patch_is_read_too(upper, skill, reviewer):
    reviewer.respond = lambda seen: OBJECTS if "+Say hello" in seen.text else CONTENT
    padding = "".join(f"Line {number} of the padding is here.\n" for number in range(1500))
    done = try_edit(upper, skill, "Say hi", f"{padding}Say hello", "--max-growth", "2000").json
    assert (done["verdict"], len(reviewer.requests)) == ("needs_approval", 2)


def test_with_no_model_try_says_that_the_step_was_left_out(upper, skill):
    done = try_edit(upper, skill, "Say hi", "Say hello").json
    assert done["verdict"] == "accepted"
    assert "left out, since there is no model" in json.dumps(done)


def test_a_failed_call_is_said_too(upper, skill, reviewer):
    reviewer.respond = lambda seen: status(400)
    assert "was left out" in json.dumps(try_edit(upper, skill, "Say hi", "Say hello").json)


def paywall_beside_pricing(folder):
    def files(name, description, prompt, word):
        case = {"id": 1, "prompt": prompt, "assertions": [{"type": "contains", "value": word}]}
        text = f"---\nname: {name}\ndescription: {description}\n---\nOffer a demo.\n"
        return {f"{name}/SKILL.md": text, f"{name}/evals/evals.json": json.dumps({"evals": [case]})}

    write_files(folder, files("paywall", "Designs paywalls.", "Design my paywall", "trial"))
    write_files(folder, files("pricing", "Sets prices.", "Review my pricing page", "tiers"))
    commit_all(folder)
    return folder / "paywall"


@pytest.mark.parametrize(("claim", "reason"), [("Also any pricing page.", "regression"), ("Also in apps.", "gain")])
def test_a_description_may_not_take_a_neighbours_request_though_no_suite_has_trigger_cases(
    upper, model_server, tmp_path, claim, reason
):
    def agent(seen):
        if not seen.tools:
            return CONTENT
        if len(seen.messages) > 1:
            return "A trial." if "Offer a trial" in seen.text else "A demo."
        is_ours = "paywall" in seen.messages[0]["content"] or "any pricing page" in seen.text
        return call("Skill", skill="paywall" if is_ours else "pricing")

    model_server.respond = agent
    skill = paywall_beside_pricing(tmp_path / "repo")
    engine = ("--engine", "builtin", "--model", "openai/m")
    done = try_edit(
        upper, skill, "paywalls.\n---\nOffer a demo", f"paywalls. {claim}\n---\nOffer a trial", *engine
    ).json
    assert done["reason"] == reason
    assert reason == "gain" or done["cases"] == ["neighbour-pricing-case-1"]


def test_an_engine_that_cannot_show_what_it_loads_gives_a_flag(upper, skill):
    write_files(skill.parent, {"wave/SKILL.md": "---\nname: wave\ndescription: Waves at people.\n---\nWave.\n"})
    text = (skill / "SKILL.md").read_text()
    done = try_edit(
        upper, skill, text, text.replace("description: ", "description: Waves. ").replace("Say hi", "Say hello")
    )
    assert done.json["verdict"] == "accepted"
    assert "was not tried against the neighbouring skills" in json.dumps(done.json)
