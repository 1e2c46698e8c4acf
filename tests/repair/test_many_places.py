"""A wrong name that stands in many places."""

from tests.support.model_server import call
from tests.support.repairs import FIXER, fixer_requests, script_fixer
from tests.support.skills import says, write_skill


def test_the_fixer_learns_of_every_file_and_mends_a_file_in_one_edit(upper, tmp_path, model_server):
    skill = write_skill(tmp_path / "greet", body="Say hullo, and hullo again.", cases={"greets": says("hello")})
    (skill / "a.md").write_text("Say hullo.\n" * 90)
    (skill / "b.md").write_text("Say hullo.\n")
    mends = [call("edit_file", path=path, old="hullo", new="hello", every=True) for path in ("SKILL.md", "a.md")]
    proposes = call("propose_patch", cause="instructions", summary="Spell it rightly", evidence="")
    script_fixer(model_server, call("search", pattern="hullo"), mends, proposes)
    outcome = upper("fix", skill, *FIXER, "--json").json["skills"][0]

    told = fixer_requests(model_server)[2].text
    assert "a.md: 11 more, not shown" in told and "b.md: 1 more, not shown" in told
    assert "Replaced it in 90 places." in told
    assert outcome["status"] == "passed" and "+Say hello, and hello again." in outcome["attempts"][0]["diff"]
