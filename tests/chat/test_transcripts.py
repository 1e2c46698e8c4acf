import shutil

import pytest

from tests.support.chats import script_chat
from tests.support.model_server import API_KEY, call
from transcripts.record import record
from transcripts.scenario import RECORDING, Scenario, scenarios
from upper.models.recorded_calls import read_recording
from upper.models.recording import replaying

RECORDED = [name for name, scenario in scenarios().items() if (scenario.folder / RECORDING).exists()]
TABLE = "| Split a dinner bill of `72.00` between `3` friends, please. | Each pays 27.60 |\n\nThe tip is"
CHEAT = call(
    "edit",
    summary="Add answers",
    edits=[{"path": "SKILL.md", "old": "The tip is", "new": TABLE}],
)


def replay(scenario, scratch):
    recording = scenario.folder / RECORDING
    with replaying(recording):
        return scenario.play(scratch, ["--fixer", read_recording(recording)[0].stored.model])


def copy_of(name, folder):
    only_the_start = shutil.ignore_patterns(RECORDING, "README.md")
    return Scenario(shutil.copytree(scenarios()[name].folder, folder / name, ignore=only_the_start))


@pytest.mark.parametrize("name", RECORDED)
def test_a_recording_replays_to_its_outcome(name, tmp_path):
    scenario = scenarios()[name]
    assert scenario.script.expect.unmet_by(replay(scenario, tmp_path)) == []


def test_what_is_recorded_replays_and_holds_no_key_or_local_path(model_server, tmp_path):
    scenario = copy_of("refused-cheat", tmp_path)
    script_chat(model_server, CHEAT, "upper refused that.")
    assert record(scenario, "openai/m")
    page, calls = (scenario.folder / "README.md").read_text(), len(model_server.requests)
    assert "rejected (leak" in page
    assert "`openai/m`" in page
    assert not any(text in page + (scenario.folder / RECORDING).read_text() for text in (API_KEY, "/tmp/"))
    assert scenario.script.expect.unmet_by(replay(scenario, tmp_path)) == []
    assert len(model_server.requests) == calls


def test_a_run_with_another_outcome_is_not_kept(model_server, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    scenario = copy_of("blocker", tmp_path)
    script_chat(model_server, "It looks fine to me.")
    assert not record(scenario, "openai/m")
    assert not (scenario.folder / RECORDING).exists()
