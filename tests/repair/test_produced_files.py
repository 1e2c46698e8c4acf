"""Repairs of faults that show only inside a file."""

import json
import re

import pytest

from tests.support.documents import pdf
from tests.support.files import commit_all
from tests.support.model_server import call
from tests.support.repairs import FIXER, edits, fixer_requests, script_fixer, try_edit
from tests.support.skills import engine_calls, write_skill


def judged_skill(tmp_path, agent, criteria, **judge):
    case = {"input": {"prompt": "Write the bill."}, "judge": {"type": "agent_judge", "criteria": criteria, **judge}}
    root = write_skill(tmp_path / "repo/greet", body="Use one page.", agent=agent, cases={"bill": case})
    commit_all(root.parent)
    return root


def grades(*results):
    return {"results": [{"criterion_id": n, "evidence": "Seen.", **result} for n, result in enumerate(results, 1)]}


def test_the_fixer_and_the_judge_see_inside_a_pdf(upper, model_server, tmp_path):
    broken, mended = pdf([(20, -30, "Total 90")]), pdf([], [(20, 100, "Total 90")])
    agent = f"reply = 'Done.'; open('bill.pdf', 'wb').write({broken!r} if 'one page' in body else {mended!r})"
    root = judged_skill(tmp_path, agent, ["The total can be read"])
    script_fixer(
        model_server,
        call("read_file", path="../outputs/bill/bill.pdf"),
        edits("one page", "as many pages as it takes"),
        otherwise=lambda seen: grades({"passed": "\nTotal 90" in seen.text}),
    )

    outcome = upper("fix", root, *FIXER, "--json").json["skills"][0]

    briefing, after_reading = fixer_requests(model_server)
    assert "past the bottom edge" in briefing.text
    assert json.dumps(briefing.body).count("data:image/png") == 1
    assert json.dumps(after_reading.body).count("data:image/png") == 2
    assert (outcome["status"], outcome["attempts"][0]["verdict"]) == ("passed", "accepted")


def test_a_patch_cannot_escape_a_criterion_by_overflowing_the_judge(upper, model_server, tmp_path):
    agent = "reply = 'Done.'; open('bill.txt', 'w').write('Wrong.' if 'one page' in body else 'Title. ' * 900)"
    root = judged_skill(tmp_path, agent, ["Has a title", "Adds up"], context={"limits": {"max_bytes": 500}})

    def judge(seen):
        gap = re.search(r"gap-\d+", seen.text)
        return grades({"passed": "Title." in seen.text}, {"passed": False, "needs": gap[0] if gap else ""})

    model_server.respond = judge

    done = try_edit(upper, root, "one page", "many pages", "--judge-model", "openai/judge")

    assert done.code == 1
    assert "can no longer see" in done.out


def overflowing_skill(tmp_path, model_server, overflows="True"):
    """With "many pages" each of six bills gains its title, and outgrows the judge's view while `overflows` holds."""
    bill = f"'Wrong.' if 'one page' in body else 'Title. ' * (900 if {overflows} else 1)"
    agent = f"reply = 'Done.'; open('bill.txt', 'w').write({bill})"
    judge = {"type": "agent_judge", "criteria": ["Has a title", "Adds up"], "context": {"limits": {"max_bytes": 500}}}
    cases = {f"bill-{n}": {"input": {"prompt": f"Write bill {n}."}, "judge": judge} for n in range(6)}

    def respond(seen):
        gap = re.search(r"gap-\d+", seen.text)
        return grades({"passed": "Title." in seen.text}, {"passed": False, "needs": gap[0] if gap else ""})

    model_server.respond = respond
    return write_skill(tmp_path / "greet", body="Use one page.", agent=agent, cases=cases)


@pytest.mark.parametrize("accept", ["strict", "net"])
def test_no_net_gain_excuses_a_criterion_that_is_no_longer_scored(upper, model_server, tmp_path, accept):
    root = overflowing_skill(tmp_path, model_server)

    tried = try_edit(upper, root, "one page", "many pages", "--judge-model", "openai/judge", "--accept", accept).json

    assert (tried["verdict"], tried["reason"]) == ("rejected", "regression")
    assert "can no longer see" in tried["detail"]
    assert "--accept net" not in tried["detail"]


def test_one_overlong_output_does_not_cost_a_net_gain(upper, model_server, tmp_path):
    mark = str(tmp_path / "overflowed")
    once = f"'bill 0' in prompt and not os.path.exists({mark!r}) and open({mark!r}, 'w')"
    root = overflowing_skill(tmp_path, model_server, once)

    tried = try_edit(upper, root, "one page", "many pages", "--judge-model", "openai/judge", "--accept", "net").json

    assert (tried["verdict"], tried["reason"]) == ("accepted", "net_gain")
    assert engine_calls(root).count("bill-0") > engine_calls(root).count("bill-1")
