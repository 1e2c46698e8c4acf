import re

import pytest

import upper as library
from tests.support.model_server import call, status
from tests.support.repairs import FIXER, edits, fixer_requests, replace_in, script_fixer, try_edit
from tests.support.skills import engine_calls, says, write_skill

# The skill lists what the agent knows. A request names its kind, and only a known kind is sorted.
AGENT = "reply = 'sorted' if prompt.split()[0] in body.split() else 'unsure'"
KINDS = {"plums": 5, "apples": 15, "pears": 20}


@pytest.fixture
def skill(tmp_path):
    cases = {}
    for kind, count in KINDS.items():
        for number in range(count):
            cases[f"{kind}-{number}"] = says("sorted", prompt=f"{kind} lot{number:02}x")
    return write_skill(tmp_path / "sort", body="Know plums and apples", cases=cases, agent=AGENT)


def test_strict_points_to_net_which_decides_in_two_runs_a_case(upper, skill):
    strict = try_edit(upper, skill, "plums", "pears").json
    assert (strict["verdict"], strict["reason"]) == ("rejected", "regression") and "--accept net" in strict["detail"]

    net = try_edit(upper, skill, "plums", "pears", "--accept", "net").json
    assert (net["verdict"], net["reason"], net["runs"]) == ("accepted", "net_gain", 80)
    assert net["net_gain"]["broken"] == [f"plums-{number}" for number in range(5)]
    assert (net["net_gain"]["passed_before"], net["net_gain"]["passed_after"]) == (20, 35)
    assert "plums-4" in net["flags"][0]


def test_a_swap_that_gains_about_as_much_as_it_breaks_is_refused(upper, skill):
    refused = try_edit(upper, skill, "apples", "pears", "--accept", "net").json
    assert (refused["verdict"], refused["reason"], len(refused["net_gain"]["broken"])) == ("rejected", "no_gain", 15)
    assert len(engine_calls(skill)) == 80


def test_fix_proves_its_best_candidate_on_cases_that_the_fixer_never_saw(upper, skill, model_server):
    noted = [call("keep_notes", notes="Kinds matter."), *edits("Know", "Please know")]
    peeks = call("read_file", file_path="evals/eval.yaml")
    replies = [noted, peeks, edits("apples", "apples and pears", summary="Know pears")]
    model_server.respond = lambda seen: replies.pop(0) if "propose_patch" in seen.tools else status(400)
    outcome = upper("fix", skill, *FIXER, "--accept", "net", "--candidates", 2, "--json").json["skills"][0]
    (attempt,) = outcome["attempts"]
    assert (outcome["status"], attempt["summary"], attempt["reason"]) == ("passed", "Know pears", "net_gain")

    asked = fixer_requests(model_server)
    shown = {f"{kind}-{int(number)}" for seen in asked for kind, number in re.findall(r"(\w+) lot(\d+)x", seen.text)}
    assert len(shown) == 13 and len(attempt["kept_back"]) == 27 and not shown & set(attempt["kept_back"])
    assert "Kinds matter." in asked[1].text and "Please know" in asked[1].text
    assert "cases/pears-1" not in asked[2].text


def test_a_candidate_builds_on_the_best_so_far_and_a_worse_one_is_dropped(upper, skill, model_server):
    replace_in(skill / "SKILL.md", "plums and apples", "plums")
    script_fixer(
        model_server,
        edits("plums", "plums apples"),
        edits("apples", "figs"),
        edits("apples", "apples pears", summary="Know all"),
    )
    outcome = upper("fix", skill, *FIXER, "--accept", "net", "--candidates", 3, "--json").json["skills"][0]
    (attempt,) = outcome["attempts"]
    assert outcome["status"] == "passed" and "+Know plums apples pears" in attempt["diff"]
    _, second, third = fixer_requests(model_server)
    assert "Know plums apples" in second.text and "It broke these" not in second.text
    assert "+Know plums figs" in third.text and "It broke these" in third.text


def test_a_refused_line_goes_back_to_the_fixer_and_the_budget_keeps_room_for_the_proof(upper, skill, model_server):
    replace_in(skill / "SKILL.md", "plums and apples", "plums")
    too_long = "plums pears" + "\nMore." * 70
    script_fixer(model_server, edits("plums", too_long), edits(too_long, "plums pears"))
    flags = ("--accept", "net", "--candidates", 3, "--max-runs", 80)
    outcome = upper("fix", skill, *FIXER, *flags, "--json").json["skills"][0]
    assert [attempt["reason"] for attempt in outcome["attempts"]] == ["net_gain"]
    assert "--max-growth" in fixer_requests(model_server)[1].text


def test_a_wrong_way_to_accept_is_named(skill):
    with pytest.raises(library.UpperError, match="--accept takes strict or net"):
        library.fix(skill, accept="loose")
