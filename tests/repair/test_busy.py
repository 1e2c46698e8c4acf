"""A second command on a skill says where the first one works."""

from tests.support.skills import write_skill
from upper.evaluate.options import TrialOptions
from upper.repair.git.opening import repair_lock
from upper.skill.find import find_skill


def test_the_error_names_the_folder_with_the_lock(upper, tmp_path):
    skill, state = write_skill(tmp_path / "greet"), tmp_path / "state"
    with repair_lock(find_skill(skill), TrialOptions(state_dir=state)):
        error = upper("fix", skill, "--state-dir", state, "--json").json["error"]
    assert error["file"] == str(skill)
    assert f"`upper status {skill} --wait 60 --state-dir {state}` follows it" in error["message"]
    assert error["message"].endswith(f"Its lock and state are in {state}")
