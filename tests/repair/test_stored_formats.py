"""What a release stored must open in every later one. Add an archive for each new format, and change none."""

import json
import tarfile
import time
from pathlib import Path

import pytest

from upper.evaluate.options import TrialOptions
from upper.repair.git.opening import find_repair
from upper.repair.history import MAX_AGE_DAYS
from upper.repair.run import history_to_read
from upper.results.store import FORMAT_VERSION, TrialStore
from upper.skill.find import find_skill

FORMATS = range(1, FORMAT_VERSION + 1)
DAY = 86_400 * 10**9


def unpack(version, folder):
    with tarfile.open(Path(__file__).with_name("stored") / f"format-{version}.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "greet", folder / "greet-workspace"


def as_when_stored(monkeypatch, state, days_later=0):
    """Freeze the clock just after the last trial was stored, and grade as was done then."""
    stored = [json.loads(path.read_text()) for path in state.glob("fix-1/trials/*/*.json")]
    now = max(record["stored_at"] for record in stored) + 1 + days_later * DAY
    monkeypatch.setattr(time, "time_ns", lambda: now)
    monkeypatch.setattr("upper.repair.history.GRADING_REVISION", stored[0]["trial"].get("grading_revision", 1))


def evidence(skill):
    """How many trials count for the first version, and for the last."""
    location, options = find_skill(skill), TrialOptions()
    repair, history = find_repair(location, options), history_to_read(location, options)
    return [len(history.of(version.plan)[0].known) for version in (repair.start, repair.tip)]


@pytest.mark.parametrize("version", FORMATS)
def test_an_open_repair_goes_on(upper, tmp_path, version):
    skill, state = unpack(version, tmp_path)

    status = upper("status", skill, "--diff", "--json").json
    assert (status["branch"], status["last"]["verdict"]) == ("upper/greet-1", "needs_approval")
    assert [attempt["summary"] for attempt in status["summary"]["attempts"]] == ["Say hello", "Ask for less"]
    assert "+Say hello." in status["diff"]
    trials = state / "fix-1/trials"
    assert sum(len(TrialStore(trials).trials(folder.name)) for folder in trials.iterdir()) == 12
    assert upper("report", state / "iteration-1/result.json", "--format", "html").code == 0

    assert upper("approve", skill, "--json").json["verdict"] == "accepted"
    assert upper("apply", skill, "--json").json["files"] == ["SKILL.md", "evals/cases/greets.yaml"]


@pytest.mark.parametrize("version", FORMATS)
def test_its_trials_are_found_and_count_until_they_are_too_old(tmp_path, monkeypatch, version):
    skill, state = unpack(version, tmp_path)
    as_when_stored(monkeypatch, state, MAX_AGE_DAYS - 1)
    assert evidence(skill) == [6, 6]
    as_when_stored(monkeypatch, state, MAX_AGE_DAYS + 1)
    assert evidence(skill) == [0, 0]


def test_trials_of_another_grading_are_no_evidence_but_stay_in_the_report(upper, tmp_path, monkeypatch):
    skill, state = unpack(1, tmp_path)
    as_when_stored(monkeypatch, state)
    monkeypatch.setattr("upper.repair.history.GRADING_REVISION", 2)
    assert evidence(skill) == [0, 0]
    outcome = upper("fix", skill, "--json").json
    assert (outcome["status"], outcome["spent"]["runs"]) == ("passed", 1)
    assert outcome["skills"][0]["cases"][0]["before"] == {"passed": 0, "total": 6}


@pytest.mark.parametrize(("version", "target"), [(1, 1), (2, 0.8)])
def test_an_open_repair_keeps_the_rule_of_its_format(upper, tmp_path, version, target):
    skill, _ = unpack(version, tmp_path)
    assert [upper("fix", skill, "--json").json["skills"][0]["target"] for _ in range(2)] == [target, target]
