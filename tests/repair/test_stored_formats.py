"""What a release stored must open in every later one. Add an archive for each new format, and change none."""

import tarfile
from pathlib import Path

import pytest

from upper.results.store import FORMAT_VERSION, TrialStore


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_an_open_repair_goes_on(upper, tmp_path, version):
    with tarfile.open(Path(__file__).with_name("stored") / f"format-{version}.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    skill, state = tmp_path / "greet", tmp_path / "greet-workspace"

    status = upper("status", skill, "--diff", "--json").json
    assert (status["branch"], status["last"]["verdict"]) == ("upper/greet-1", "needs_approval")
    assert [attempt["summary"] for attempt in status["summary"]["attempts"]] == ["Say hello", "Ask for less"]
    assert "+Say hello." in status["diff"]
    trials = state / "fix-1/trials"
    assert sum(len(TrialStore(trials).trials(folder.name)) for folder in trials.iterdir()) == 12
    assert upper("report", state / "iteration-1/result.json", "--format", "html").code == 0

    assert upper("approve", skill, "--json").json["verdict"] == "accepted"
    assert upper("apply", skill, "--json").json["files"] == ["SKILL.md", "evals/cases/greets.yaml"]
