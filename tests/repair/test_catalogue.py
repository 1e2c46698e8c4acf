import json
import signal
import subprocess
import sys
import threading
import time
from xml.etree import ElementTree

import psutil
import pytest

from tests.support.files import git, write_files
from tests.support.nightly import Team, greeter
from tests.support.repairs import FIXER, edits, fixer_requests, replace_in, script_fixer
from tests.support.skills import engine_calls, says
from upper.repair import fix as fixing

ONE_CASE = {"morning": says("hello")}


@pytest.fixture
def team(tmp_path, model_server):
    script_fixer(model_server, edits("Say hi", "Say hello"))
    return Team(tmp_path)


def statuses(outcome):
    return {skill["skill"]: skill["status"] for skill in outcome["skills"]}


def test_a_workspace_that_cannot_be_written_costs_no_other_skill_its_result(upper, team):
    for name in ("free", "stuck"):
        greeter(team.work / name, broken=False, cases=ONE_CASE)
    write_files(team.work, {"stuck-workspace/last.json/in-the-way": ""})
    done = upper("fix", team.work, "--json")
    assert statuses(done.json) == {"free": "passed", "stuck": "passed"} and "will not show this outcome" in done.err


def test_a_broken_skill_stops_no_other_and_all_are_in_one_summary(upper, team, tmp_path, monkeypatch):
    greeter(team.work / "mended")
    for name in ("sound", "garbled", "unlucky"):
        greeter(team.work / name, broken=False, cases=ONE_CASE)
    write_files(team.work, {"garbled/evals/eval.yaml": "cases: [", "bare/SKILL.md": "---\nname: bare\n---\nHi.\n"})
    team.share()
    fix_skill = fixing.fix_skill

    def sometimes_crashes(run, parallelism):
        return {}["oops"] if run.repair.name == "unlucky" else fix_skill(run, parallelism)

    monkeypatch.setattr(fixing, "fix_skill", sometimes_crashes)
    summary, junit = write_files(tmp_path, {"page.md": "An earlier step."}) / "page.md", tmp_path / "new/junit.xml"

    done = upper("fix", team.work, *FIXER, "--push", "--summary", summary, "--junit", junit, "--json")

    expected = {"garbled": "blocked", "mended": "passed", "sound": "passed", "unlucky": "blocked"}
    assert (done.code, done.json["status"], statuses(done.json)) == (1, "blocked", expected)
    assert list(team.branches) == ["upper/mended-1"]
    assert "eval.yaml" in done.json["skills"][0]["blockers"][0]["detail"]
    assert "bare has no evals" in done.err
    assert not set("\x1b\r") & set(done.err)
    assert summary.read_text().startswith("An earlier step.\n# upper fix")
    assert all(name in summary.read_text() for name in [*expected, "upper/mended-1"])
    errors = {suite.get("name"): suite.get("errors") for suite in ElementTree.parse(junit).getroot()}
    assert errors == {"garbled": "1", "mended": "0", "sound": "0", "unlucky": "1"}
    assert upper("status", team.work / "mended", "--json").json["last"]["status"] == "passed"


def test_skills_share_one_budget_and_one_concurrency_limit(upper, team, tmp_path):
    alone = f"import time; os.mkdir({str(tmp_path / 'busy')!r}); time.sleep(0.02); os.rmdir({str(tmp_path / 'busy')!r})"
    skills = [greeter(team.work / name, broken=False, agent=alone) for name in "abc"]
    team.share()

    short = upper("fix", team.work, "--max-runs=3", "--parallelism=1", "--json")
    assert statuses(short.json) == {"a": "passed", "b": "out_of_budget", "c": "out_of_budget"}
    assert (short.code, short.json["status"], short.json["spent"]["runs"]) == (1, "out_of_budget", 3)
    assert sum(len(engine_calls(skill)) for skill in skills) == 3
    assert "1 of 2 cases pass, 1 not run" in short.err and "2 cases not run" in short.err
    assert short.json["skills"][2]["before"] == short.json["skills"][2]["after"] == {"passed": 0, "total": 0}

    rest = upper("fix", *skills[1:], "--parallelism=1", "--json")
    assert (rest.code, rest.json["spent"]["runs"]) == (0, 3)


def test_two_skills_of_one_name_each_keep_their_branch(upper, team, model_server, tmp_path):
    for folder in ("sales", "support"):
        greeter(team.work / folder / "greet")
    team.share()

    def night(state):
        done = upper("fix", team.clone("--depth=1"), *FIXER, "--push", "--state-dir", tmp_path / state, "--json")
        assert done.code == 0, done.err
        return [skill["branch"] for skill in done.json["skills"]]

    branches, pushed = night("first"), team.branches
    changed = [git(team.remote, "diff", "--name-only", "main", branch) for branch in branches]
    assert changed == ["sales/greet/SKILL.md", "support/greet/SKILL.md"]
    assert (night("second"), team.branches, len(fixer_requests(model_server))) == (branches, pushed, 2)


def test_changed_since_takes_only_the_skills_that_differ(upper, team, monkeypatch):
    edited, other = (greeter(team.work / name, broken=False, cases=ONE_CASE) for name in ("edited", "other"))
    team.share()
    monkeypatch.chdir(team.work)

    def changed():
        done = upper("fix", "--changed-since", "origin/main", "--json")
        assert done.code == 0, done.err
        return statuses(done.json)

    assert changed() == {}
    write_files(team.work, {"bare/SKILL.md": "---\nname: bare\n---\nHi.\n"})
    assert changed() == {}
    replace_in(edited / "SKILL.md", "Smile", "Grin")
    assert (changed(), engine_calls(other)) == ({"edited": "passed"}, [])


@pytest.mark.parametrize("flag", ["--summary", "--junit"])
def test_a_report_that_cannot_be_written_is_refused_before_any_trial(upper, tmp_path, flag):
    skill = greeter(tmp_path / "greet")
    done = upper("fix", skill, flag, tmp_path, "--json")
    assert (done.code, done.json["error"]["file"], engine_calls(skill)) == (2, str(tmp_path), [])


@pytest.mark.real
def test_ctrl_c_ends_agents_and_fixers_and_still_reports_every_skill(team, tmp_path, model_server, request):
    slow = greeter(team.work / "a", cases=ONE_CASE, agent="import time; time.sleep(100)")
    for name in "bc":
        greeter(team.work / name, cases=ONE_CASE)
    team.share()
    asked, over = threading.Event(), threading.Event()
    request.addfinalizer(over.set)
    model_server.respond = lambda seen: (asked.set(), over.wait(), "Too late.")[-1]
    command = [sys.executable, "-m", "upper", "fix", team.work, *FIXER, "--parallelism=2", "--push", "--json"]
    with subprocess.Popen([*command, "--summary", tmp_path / "page.md"], stdout=subprocess.PIPE) as process:
        while not (engine_calls(slow) and asked.is_set()) and process.poll() is None:
            time.sleep(0.05)
        agents = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        try:
            outcome = json.loads(process.communicate(timeout=30)[0])
        finally:
            process.kill()

    assert (process.returncode, statuses(outcome)) == (130, dict.fromkeys("abc", "interrupted"))
    assert agents and not any(agent.is_running() for agent in agents)
    assert "interrupted" in (tmp_path / "page.md").read_text()


@pytest.mark.real
def test_fifty_skills_of_which_five_are_broken_leave_five_branches(upper, team, tmp_path, model_server):
    for number in range(50):
        greeter(team.work / f"skills/skill-{number:02}", broken=number % 10 == 0)
    team.share()

    done = upper("fix", team.clone("--depth=1"), *FIXER, "--push", "--summary", tmp_path / "page.md", "--json")

    assert (done.code, len(done.json["skills"]), len(fixer_requests(model_server))) == (0, 50, 5)
    assert list(team.branches) == [f"upper/skill-{tens}0-1" for tens in range(5)]
    page = (tmp_path / "page.md").read_text()
    assert page.count("# upper fix") == 1
    for branch in team.branches:
        assert branch in page
        assert git(team.remote, "diff", "--name-only", "main", branch) == f"skills/{branch[6:-2]}/SKILL.md"
