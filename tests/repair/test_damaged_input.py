"""Odd links, broken text and damaged state end in a result or a clear message."""

import json
from pathlib import Path

import pytest

from tests.support.files import git
from tests.support.model_server import Call
from tests.support.repairs import FIXER, edits, fixer_requests, script_fixer, try_edit
from tests.support.skills import write_skill
from upper.system.blobs import LARGE_BYTES


@pytest.fixture
def skill(tmp_path):
    return write_skill(tmp_path / "greet", body="Say nothing.")


def test_links_that_lead_to_themselves_are_kept_and_harm_nothing(upper, skill):
    for name, target in {"loop": "loop", "a": "b", "b": "a", "here": ".", "evals/loop": "loop"}.items():
        (skill / name).symlink_to(target)
    for command, code in (("lint", 0), ("validate", 0), ("run", 1)):
        assert upper(command, skill).code == code
    assert try_edit(upper, skill, "Say nothing.", "Say hello.").code == 0
    assert upper("apply", skill).code == 0
    assert (skill / "loop").readlink() == Path("loop")


@pytest.mark.parametrize("name", ["SKILL.md", "evals/eval.yaml", "evals/cases/greets.yaml"])
def test_a_needed_file_that_links_to_itself_is_an_error(upper, skill, name):
    (skill / name).unlink()
    (skill / name).symlink_to(Path(name).name)
    for command in ("run", "fix"):
        assert upper(command, skill).code == 2


@pytest.mark.parametrize(
    "arguments", [["run", "{}"], ["run", "--output-dir", "{}"], ["try", "--from", "{}"], ["draft", "--state-dir", "{}"]]
)
def test_a_path_that_links_to_itself_is_named(upper, skill, tmp_path, monkeypatch, arguments):
    (tmp_path / "loop").symlink_to("loop")
    monkeypatch.chdir(skill)
    outcome = upper(*[word.format(tmp_path / "loop") for word in arguments])
    assert outcome.code == 2 and "loop" in outcome.err


def test_half_an_emoji_in_an_edit_is_told_to_the_fixer(upper, skill, model_server):
    broken = Call("edit_file", json.dumps({"path": "SKILL.md", "old": "Say nothing.", "new": "Say hello \ud83d"}))
    script_fixer(model_server, broken, *edits("Say nothing.", "Say hello."))
    assert upper("fix", skill, *FIXER).code == 0
    assert "half of an emoji" in fixer_requests(model_server)[1].text


@pytest.mark.parametrize("damage", ["", "{}", '{"format_version": 1, "files": {}}'])
def test_a_damaged_stored_version_is_named_and_the_repair_can_be_ended(upper, skill, damage):
    draft = upper("draft", skill, "--json").json["path"]
    for listing in skill.parent.glob("*-workspace/**/versions/*.json"):
        listing.write_text(damage)
    outcome = upper("try", skill, "--from", draft)
    assert outcome.code == 2 and "versions" in outcome.err and "is damaged" in outcome.err
    assert upper("discard", skill).code == 0
    assert try_edit(upper, skill, "Say nothing.", "Say hello.").code == 0


def test_a_large_file_goes_through_a_repair_whole(upper, tmp_path):
    data = b"\0\1" * LARGE_BYTES
    agent = f"assert os.path.getsize('model.bin') == {len(data)}"
    skill = write_skill(tmp_path / "greet", body="Say nothing.", agent=agent, files={"model.bin": data})
    git(tmp_path, "init")
    branch = try_edit(upper, skill, "Say nothing.", "Say hello.").json["branch"]
    assert git(tmp_path, "rev-parse", f"{branch}:greet/model.bin") == git(skill, "hash-object", "model.bin")
    assert upper("apply", skill).code == 0 and (skill / "model.bin").read_bytes() == data
