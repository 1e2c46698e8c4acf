import json
import subprocess
import sys
from pathlib import Path

import pytest

import upper as library
from tests.support.files import commit_all, git, write_files
from tests.support.repairs import edits, script_fixer
from tests.support.skills import engine_calls, says, write_skill
from upper.results.read import read_run
from upper.results.state import read_last

CASES = {"good": says("hello"), "bad": says("bye")}


def rows(path):
    with open(path, encoding="utf-8") as file:
        return [(row["case_id"], row["configuration"], row["status"]) for row in json.load(file)["case_results"]]


def test_a_run_writes_its_iteration_and_leaves_the_repository_clean(upper, tmp_path):
    skill = write_skill(tmp_path / "greet", cases=CASES)
    commit_all(tmp_path)
    log = tmp_path / "greet-workspace" / "events.jsonl"
    outcome = upper("run", skill, "--json", "--baseline", "--format", "junit", "--event-log", log)
    assert (outcome.code, [outcome.json[key] for key in ("passed", "failed", "errored", "total")]) == (1, [1, 1, 0, 2])
    iteration = tmp_path / "greet-workspace" / "iteration-1"
    assert outcome.json["results"] == [str(iteration / "result.json")]
    assert rows(iteration / "result.json")[:2] == [("good", "with_skill", "PASS"), ("good", "without_skill", "FAIL")]
    assert {"benchmark.json", "benchmark.md", "report.xml"} < {path.name for path in iteration.iterdir()}
    assert json.loads(log.read_text().splitlines()[-1])["payload"]["completed_tasks"] == 4
    assert read_last(iteration.parent) == outcome.json
    assert git(tmp_path, "status", "--porcelain") == ""


def test_only_the_chosen_cases_must_be_valid(upper, tmp_path):
    skill = write_skill(tmp_path / "greet", cases={**CASES, "broken": {"input": {"promt": "x"}}})
    refused = upper("run", skill, "--json")
    assert (refused.code, refused.json["error"]["line"]) == (2, 2) and not engine_calls(skill)
    assert upper("run", skill, "--include-case-name", "*d", "--exclude-case-name", "b*").code == 0
    assert engine_calls(skill) == ["good"]
    assert "no case matches" in upper("run", skill, "--include-case-name", "none").err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--format", "pdf"], "--format takes"),
        (["--workspace", "nowhere"], "existing folder"),
        (["--workspace", ".", "--baseline"], "no baseline"),
        (["--dry-run", "--event-log", "x"], "cannot go with"),
        (["--on", "branch"], "needs an open repair"),
        (["--state-dir", "greet/SKILL.md/x"], "--state-dir"),
        (["--event-log", "greet/SKILL.md"], "not overwritten"),
        (["--output-dir", "greet/SKILL.md"], "--output-dir must be a folder"),
        (["--config", "none.yaml"], "no such file"),
        (["--max-runs", "-1"], "0 or more"),
    ],
)
def test_bad_flags_run_nothing(upper, tmp_path, monkeypatch, flags, message):
    skill = write_skill(tmp_path / "greet")
    monkeypatch.chdir(tmp_path)
    outcome = upper("run", skill, *flags)
    assert outcome.code == 2 and message in outcome.err and not engine_calls(skill)


def test_dry_run_lists_cases_and_writes_nothing(upper, tmp_path):
    skill = write_skill(tmp_path / "greet", cases=CASES)
    dry = upper("run", skill, "--dry-run", "--json").json
    assert [case["id"] for case in dry["cases"]] == ["good", "bad"]
    assert list(tmp_path.iterdir()) == [skill] and not engine_calls(skill)
    assert upper("run", skill, "--json").json.keys() < dry.keys()


def test_results_among_the_skills_own_files_never_reach_a_trial(upper, tmp_path):
    expect = {"files_exist": ["out/notes.md"], "files_not_exist": ["out/iteration-1"]}
    skill = write_skill(tmp_path / "greet", cases={"a": {**says(), "expect": expect}}, files={"out/notes.md": "Mine"})
    assert [upper("run", skill, "--output-dir", skill / "out").code for _ in range(2)] == [0, 0]


def test_iteration_rewrites_and_results_inside_the_skill_never_reach_a_trial(upper, tmp_path):
    skill = write_skill(tmp_path / "greet", cases={"a": {**says("hello"), "expect": {"files_not_exist": ["out"]}}})
    assert upper("run", skill, "--output-dir", skill / "out").code == 0
    (stale := skill / "out" / "iteration-1" / "stale").touch()
    outcome = upper("run", skill, "--output-dir", skill / "out", "--iteration", "2", "--json")
    assert outcome.json["passed"] == 2 and not stale.exists()
    assert sorted(path.name for path in (skill / "out").glob("it*")) == ["iteration-1", "iteration-2"]


def test_the_users_own_workspace_gets_its_files_back(upper, tmp_path):
    skill = write_skill(
        tmp_path / "greet", files={"README.md": "the skill's", "scripts/a.py": ""}, agent="open('made', 'w')"
    )
    folder = write_files(tmp_path / "project", {"README.md": "mine"})
    assert upper("run", skill, "--workspace", folder).code == 0
    assert (folder / "README.md").read_text() == "mine"
    assert {path.name for path in folder.iterdir()} == {"README.md", "made"}


def test_the_users_files_at_a_custom_engines_paths_come_back(upper, tmp_path):
    script = 'grep -q messages "$0" && echo hello > "$1"'
    local = {"command": "sh", "args": ["-c", script, "${input_file}", "${output_file}"], "output_file": "out.txt"}
    skill = write_skill(tmp_path / "greet", custom={"local": local, "response_format": "text"})
    folder = write_files(tmp_path / "project", mine := {"inputs/messages.json": "mine", "out.txt": "also mine"})
    assert upper("run", skill, "--workspace", folder).code == 0
    assert {name: (folder / name).read_text() for name in mine} == mine


@pytest.mark.parametrize("name", ["notes.md", "result.json"])
def test_iteration_deletes_no_folder_that_is_not_a_result(upper, tmp_path, name):
    skill, out = write_skill(tmp_path / "greet"), write_files(tmp_path / "out", {f"iteration-2/{name}": "{}"})
    outcome = upper("run", skill, "--output-dir", out, "--iteration", "2")
    assert outcome.code == 2 and "iteration-2" in outcome.err and not engine_calls(skill)
    assert [path.name for path in out.rglob("*")] == ["iteration-2", name]


@pytest.mark.parametrize(
    ("runs", "heading", "ending"), [(1, 'warn">cut short', ("CANCELLED", 1)), (2, 'good">passed', ("COMPLETED", 0))]
)
def test_reports_say_when_the_budget_cut_a_run_short(upper, tmp_path, runs, heading, ending):
    skill, log = write_skill(tmp_path / "greet", cases={"a": says("hello"), "b": says("hello")}), tmp_path / "e.jsonl"
    upper("run", skill, "--max-runs", runs, "--parallelism", 1, "--format", "html", "--event-log", log)
    assert heading in (tmp_path / "greet-workspace/iteration-1/report.html").read_text().partition("</h1>")[0]
    last = json.loads(log.read_text().splitlines()[-1])["payload"]
    assert (last["status"], last["skipped"]) == ending


def test_an_error_stands_when_the_budget_refuses_its_retry(upper, tmp_path):
    suite = {"cases": {"retry_policy": {"max_retries": 2, "retry_on": ["error"]}}}
    skill = write_skill(tmp_path / "greet", suite=suite, agent="sys.exit('no disk')")
    outcome = upper("run", skill, "--max-runs", 2, "--json").json
    assert (outcome["errored"], outcome["out_of_budget"]) == (1, True)
    [trial] = read_run(Path(outcome["results"][0])).trials
    assert "no disk" in trial.error and trial.attempts == 2


@pytest.mark.parametrize("flags", [{"parallelism": -1}, {"parallelism": 0}, {"iteration": -1}, {"on": "brnch"}])
def test_the_library_refuses_what_the_command_does(tmp_path, flags):
    skill = write_skill(tmp_path / "greet")
    with pytest.raises(library.UpperError, match=f"--{next(iter(flags))}"):
        library.run(skill, **flags)
    assert library.run(skill, parallelism=1, iteration=0, on="folder").passed == 1


@pytest.mark.parametrize("skills", ["the skill's", "mine"], ids=["other", "same"])
def test_the_agent_edits_the_users_file_and_not_the_skills_of_that_name(upper, tmp_path, skills):
    skill = write_skill(tmp_path / "greet", files={"README.md": skills}, agent="open('README.md', 'a').write(' too')")
    folder = write_files(tmp_path / "project", {"README.md": "mine"})
    outcome = upper("run", skill, "--workspace", folder, "--json")
    assert (outcome.code, (folder / "README.md").read_text()) == (0, "mine too")
    assert ("is not installed" in " ".join(outcome.err.split())) is (skills != "mine")


def test_the_skill_itself_stands_in_for_the_users_copy_and_an_edit_of_it_is_kept(upper, tmp_path):
    skill = write_skill(tmp_path / "greet", agent="open('SKILL.md', 'a').write('More.')")
    folder = write_files(tmp_path / "project", {"SKILL.md": "An old copy."})
    assert upper("run", skill, "--workspace", folder).code == 0
    assert (folder / "SKILL.md").read_text() == "An old copy."
    assert (folder / "SKILL.md.edited-1").read_text().endswith("Say hello.\nMore.")


def test_a_spent_budget_keeps_the_finished_trials(upper, tmp_path):
    skill = write_skill(tmp_path / "greet", cases={name: says("hello") for name in "abc"})
    outcome = upper("run", skill, "--max-runs", "2", "--parallelism", "1", "--json")
    assert (outcome.code, outcome.json["out_of_budget"]) == (1, True)
    assert [status for *_, status in rows(outcome.json["results"][0])] == ["PASS", "PASS", "SKIP"]


def test_several_engines_give_one_result_each(upper, tmp_path, model_server):
    model_server.script("Goodbye.")
    flags = ["--engine", "scripted", "--engine", "prompt", "--fixer", "openai/m", "--json"]
    outcome = upper("run", write_skill(tmp_path / "greet"), *flags)
    assert [rows(path)[0][2] for path in outcome.json["results"]] == ["PASS", "FAIL"]


def test_in_a_tree_one_broken_skill_does_not_stop_the_rest(upper, tmp_path):
    for name in ("a/same", "b/same"):
        write_skill(tmp_path / "tree" / name)
    write_skill(tmp_path / "tree" / "broken", files={"evals/eval.yaml": "a: ["})
    write_files(tmp_path / "tree" / "untested", {"SKILL.md": "---\nname: untested\n---\n"})
    for flag in ("--state-dir", "--output-dir"):
        outcome = upper("run", tmp_path / "tree", flag, tmp_path / flag, "--json")
        assert (outcome.code, outcome.json["passed"]) == (1, 2)
        assert [error["skill"] for error in outcome.json["errors"]] == [str(tmp_path / "tree" / "broken")]
        assert len({path for path in outcome.json["results"] if "iteration-1" in path}) == 2
    assert upper("run", tmp_path / "tree", "--max-runs", "1", "--json").json["spent"]["runs"] == 1


def test_changed_since(upper, tmp_path):
    skills = [write_skill(tmp_path / name) for name in "ab"]
    commit_all(tmp_path)
    assert upper("run", tmp_path, "--changed-since", "HEAD", "--json").json["total"] == 0
    write_skill(skills[1], body="Say hello twice.")
    assert upper("run", tmp_path, "--changed-since", "HEAD").code == 0
    assert [len(engine_calls(skill)) for skill in skills] == [0, 1]


@pytest.mark.parametrize(
    ("script", "reply", "levels"), [("exit 1", "hello", 1), ("exit 0", "bye", 2), ("exit 0", "hello", 3)]
)
def test_staged_stops_at_the_first_level_that_fails(upper, tmp_path, model_server, script, reply, levels):
    model_server.script(reply)
    cases = {"plain": says("hello"), "files": says("hello", context={"files": {"a": "b"}})}
    skill = write_skill(tmp_path / "greet", cases=cases, files={"tests/test_it.sh": script})
    outcome = upper("run", skill, "--staged", "--fixer", "openai/m", "--json")
    ran = [[case for case, *_ in rows(path)] for path in outcome.json["results"]]
    assert ran == [["script-tests"], ["plain"], ["plain", "files"]][:levels]
    assert outcome.code == (levels < 3)


def test_a_custom_engine_needs_no_model_sdk(tmp_path):
    code = "import sys; from upper.cli.app import invoke; code = invoke(sys.argv[1:]); print(code, *sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code, "run", write_skill(tmp_path / "s")], capture_output=True, text=True
    )
    code, *modules = done.stdout.splitlines()[-1].split()
    assert code == "0" and not {"anthropic", "openai", "mcp", "distributed"} & set(modules)


SKILL_UP = """
    #!{python} -SI
    import json, os, sys
    words = sys.argv[1:]
    value = lambda flag: words[words.index(flag) + 1]
    root = os.path.dirname(os.path.dirname(words[1]))
    if value("--include-case-name") == "crash":
        sys.exit("docker is not running")
    passed = "hello" in open(root + "/SKILL.md").read() and "benchmark" not in open(words[1]).read()
    grading = {{"assertion_results": [{{"text": f"script: {{root}}/evals/j.sh", "passed": passed}}]}}
    row = {{"case_id": value("--include-case-name"), "status": "PASS" if passed else "FAIL", "grading": grading}}
    rows = [row] + [{{**row, "status": "FAIL", "configuration": "without_skill"}}] * ("--baseline" in words)
    os.makedirs(value("--output-dir") + "/iteration-1")
    json.dump({{"case_results": rows}}, open(value("--output-dir") + "/iteration-1/result.json", "w"))
"""


@pytest.fixture
def docker_skill(tmp_path, monkeypatch):
    folder = write_files(tmp_path / "bin", {"skill-up": SKILL_UP.format(python=sys.executable)})
    monkeypatch.setenv("PATH", str(folder), prepend=":")
    suite = {"environment": {"type": "docker", "image": "x"}, "benchmark": {"enabled": True}}
    return lambda **skill: write_skill(tmp_path / "greet", suite=suite, **skill)


def test_skill_up_can_run_the_trials(upper, docker_skill):
    skill = docker_skill(cases={"good": says("hello"), "crash": says("hello")})
    assert upper("run", skill).code == 2
    outcome = upper("run", skill, "--runner", "skill-up", "--json")
    assert [status for *_, status in rows(outcome.json["results"][0])] == ["PASS", "FAIL", "ERROR", "ERROR"]
    assert "docker is not running" in outcome.err and not engine_calls(skill)


def test_fix_works_through_skill_up(upper, docker_skill, model_server):
    script_fixer(model_server, edits("Say nothing.", "Always say hello."))
    skill = docker_skill(body="Say nothing.")
    outcome = upper("fix", skill, "--fixer", "openai/m", "--runner", "skill-up", "--json")
    assert (outcome.json["status"], outcome.json["skills"][0]["before"]["passed"]) == ("passed", 0)
    assert not engine_calls(skill)
