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


def test_the_fixer_edits_by_script_and_only_what_it_copies_joins_the_patch(upper, tmp_path, model_server):
    skill = write_skill(tmp_path / "greet", body="Say hullo.", cases={"greets": says("hello")})
    script = call("run", command="sed s/hullo/hello/ SKILL.md > ../work/new.md; echo stray > stray.md")
    copies = call("copy_file", source="../work/new.md", path="SKILL.md")
    proposes = call("propose_patch", cause="instructions", summary="Spell it rightly", evidence="")
    script_fixer(model_server, [script, copies, proposes])
    outcome = upper("fix", skill, *FIXER, "--json").json["skills"][0]
    diff = outcome["attempts"][0]["diff"]
    assert outcome["status"] == "passed" and "+Say hello." in diff and "stray" not in diff
