import json
import os
import tempfile
import zipfile

import pytest

from tests.support.files import write_files
from tests.support.model_server import call
from tests.support.skills import says, write_skill
from upper.evaluate.requirements import with_requirements
from upper.skill.snapshot import Snapshot
from upper.system.sandbox import bubblewrap

LISTING = "reply = ' '.join(sorted(os.path.join(d, n)[2:] for d, _, names in os.walk('.') for n in names))"
TWO_TURNS = {"conversation_mode": "stateful"}
SIMULATOR = {"user_simulator": {"provider": "openai", "model": "user", "protocol": "openai"}}


def turns(*steps):
    return {"input": {"turns": [{"role": "user", **step} for step in steps]}}


def test_the_skill_is_installed_without_its_suite_and_nothing_is_left(trial_of, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    files = {"scripts/a.py": "", "notes/draft.md": "", "answers/golden.txt": "x", "evals/fixtures/repo/app.py": ""}
    case = {"context": {"repo_fixture": "evals/fixtures/repo"}, "expect": {"golden_file": "answers/golden.txt"}}
    suite = {"skills": [{"source": "local_path", "path": ".", "target": "s", "exclude": ["notes/**"]}]}
    trial = trial_of(case, files=files, suite=suite, agent=LISTING)
    assert trial.response.split() == ["app.py", "inputs/messages.json", "s/SKILL.md", "s/scripts/a.py"]
    assert not list(scratch.iterdir())


def test_set_up_runs_in_skill_ups_order(trial_of):
    git = {"init": True, "checkout": "topic", "apply_diff": "evals/a.diff", "remotes": [{"name": "up", "url": "x"}]}
    steps = [{"run": "test ! -e SKILL.md && echo step | tee a.txt > $NAME"}]
    trial = trial_of(
        {"context": {"git": git, "repo_fixture": "evals/repo", "files": {"a.txt": "context\n"}}},
        files={
            "evals/repo/a.txt": "fixture\n",
            "evals/a.diff": "--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-context\n+patched\n",
        },
        suite={"environment": {"type": "none", "env": {"NAME": "b.txt"}, "setup_steps": steps}},
        agent="reply = os.popen('cat ?.txt; git branch --show-current; git remote; echo $SKILL_UP_VARIANT').read()",
    )
    assert trial.response.split() == ["patched", "step", "topic", "up", "with_skill"]


def test_a_failed_set_up_step_is_an_error_and_no_score(trial_of):
    environment = {"type": "none", "setup_steps": [{"run": "echo no disk >&2; exit 3"}]}
    trial = trial_of(says("hello"), suite={"environment": environment})
    assert (trial.status, trial.fault, trial.measured) == ("ERROR", "setup", False)
    assert "code 3: no disk" in trial.error
    assert [check.passed for check in trial.checks] == [None]


def test_a_turn_limit_after_work_began_is_measured_with_its_checks_failed(trial_of, model_server):
    model_server.respond = lambda seen: call("Read", file_path="none")
    case = says("hello", constraints={"max_turns": 2})
    trial = trial_of(case, options={"engines": ["builtin"], "model": "openai/m"})
    assert (trial.status, trial.fault, trial.measured) == ("ERROR", "turn_limit", True)
    assert [check.passed for check in trial.checks] == [False]


def test_a_timeout_with_no_sign_of_work_is_no_score(trial_of):
    trial = trial_of({}, agent="import time; time.sleep(60)", custom={"timeout_seconds": 1})
    assert (trial.status, trial.fault, trial.measured) == ("ERROR", "timeout", False)


def test_a_timeout_after_work_began_is_measured_and_keeps_the_artifacts(trial_of):
    case = {"constraints": {"timeout_seconds": 2}, "collect_artifacts": ["**/*.log"]}
    trial = trial_of(case, agent="import time; os.mkdir('d'); open('d/a.log', 'w').write('so far'); time.sleep(60)")
    assert (trial.status, trial.fault, trial.measured) == ("ERROR", "timeout", True)
    assert [(check.text, check.passed) for check in trial.checks] == [("the agent finishes", False)]
    assert trial.files == {"workspace/d/a.log": b"so far"}


def test_secrets_are_checked_as_they_are_and_masked_everywhere(trial_of, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", secret := "tok-0123456789abcdef")
    agent = """
        reply = "x" * 150 + os.environ["SHOP_TOKEN"] + "\\ud800" + "y" * 300_000
        open("out.txt", "w").write(os.environ["SHOP_TOKEN"])
        call = {"name": "t", "arguments": {"k": [reply]}}
        result = {"stderr": reply, "transcript": [{"role": "tool_call", "tool_call": call}]}
    """
    in_file = [{"path": "out.txt", "content": "tok-01"}]
    trial = trial_of(
        {"expect": {"must_contain": ["z"], "file_contains": in_file}, "collect_artifacts": ["out.txt"]}, agent=agent
    )
    assert [check.passed for check in trial.checks] == [False, True]
    assert trial.files["workspace/out.txt"] == b"[redacted]"
    assert secret[:8] not in trial.model_dump_json()
    assert len(trial.response) < 260_000


def test_a_generated_case_gets_only_the_models_key(trial_of, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "gh-0123456789")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    agent = "reply = json.dumps([list(os.environ), os.environ['HOME'], os.path.exists('.env')])"
    trial = trial_of("# upper: generated: true\ninput: {prompt: Go.}\n", agent=agent, files={".env": "A=b"})
    names, home, has_dotenv = json.loads(trial.response)
    assert "OPENAI_API_KEY" in names and "GITHUB_TOKEN" not in names
    assert home != os.environ["HOME"] and not has_dotenv


def test_a_pwd_variable_is_a_password_unless_it_names_the_working_directory(trial_of, monkeypatch, tmp_path):
    for name in ("PWD", "OLDPWD", "TOOL_PWD"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("MYSQL_PWD", "made-up-1234")
    agent = "reply = json.dumps([os.environ.get('MYSQL_PWD'), os.environ.get('OLDPWD'), 'PWD' in os.environ])"
    generated = trial_of("# upper: generated: true\ninput: {prompt: Go.}\n", agent=agent)
    assert json.loads(generated.response) == [None, str(tmp_path), True]
    assert json.loads(trial_of({}, agent=agent).response) == ["[redacted]", str(tmp_path), True]


@pytest.mark.parametrize(("allowed", "status"), [(False, "SKIP"), (True, "PASS")])
def test_a_case_that_reaches_a_service_needs_leave(trial_of, allowed, status):
    trial = trial_of("# upper: needs_service: the shop\ninput: {prompt: Go.}\n", options={"allow_services": allowed})
    assert trial.status == status
    assert ("--allow-services" in trial.error) is not allowed


@pytest.mark.parametrize(
    ("wanted", "loads", "status"),
    [(True, True, "PASS"), (True, False, "FAIL"), (False, True, "FAIL"), (False, False, "PASS")],
)
def test_trigger_cases(trial_of, model_server, wanted, loads, status):
    model_server.script(*([call("Skill", skill="greet")] if loads else []), "Done.")
    case = f"# upper: should_trigger: {str(wanted).lower()}\ninput: {{prompt: Go.}}\n"
    trial = trial_of(case, options={"engines": ["builtin"], "model": "openai/m"})
    assert (trial.status, trial.skill_loaded) == (status, loads)


def test_a_trigger_case_is_skipped_where_the_engine_cannot_tell(trial_of):
    assert trial_of("# upper: should_trigger: false\ninput: {prompt: Go.}\n").status == "SKIP"


def test_turns_carry_captured_values(trial_of):
    first = {"content": "Book.", "capture": [{"variable": "ref", "pattern": r"D-(\d+)"}]}
    rule = {"turn_response_contains": {"turn": 2, "contains_all": ["Cancel 7."]}}
    case = {**turns(first, {"content": "Cancel {{ref}}."}), "judge": {"type": "rule_based", "success": [rule]}}
    trial = trial_of(case, custom=TWO_TURNS, agent="reply = prompt + ' D-7'; result = {'output_tokens': 5}")
    assert (trial.status, trial.turns, trial.usage.tokens) == ("PASS", 2, 10)
    assert [entry.turn for entry in trial.transcript] == [1, 1, 2, 2]


@pytest.mark.parametrize(
    ("on_fail", "status", "checks"), [("fail", "FAIL", [False, None]), ("skip_remaining", "PASS", [True])]
)
def test_a_failed_post_condition(trial_of, on_fail, status, checks):
    first = {"content": "Delete it.", "post_condition": {"must_contain_any": ["sure?"], "on_fail": on_fail}}
    trial = trial_of({**turns(first, {"content": "Yes."}), "expect": {"must_contain": ["hello"]}}, custom=TWO_TURNS)
    assert (trial.status, [check.passed for check in trial.checks]) == (status, checks)
    assert [turn["status"] for turn in trial.details["turn_results"]] == ["failed", "skipped"]
    assert ("grading" in trial.details) is (status == "PASS")


def test_an_engine_that_cannot_resume_gets_all_turns_at_once(trial_of):
    trial = trial_of(turns({"content": "a"}, {"content": "b"}), agent="reply = str(len(request['messages']))")
    assert trial.response == "2" and "turn_results" not in trial.details


def test_a_case_does_not_pass_when_none_of_its_checks_could_be_made(trial_of):
    asks = turns({"content": "a", "post_condition": {"must_contain_all": ["sure?"]}}, {"content": "b"})
    rule = {"type": "rule_based", "failure": [{"tool_called_in_turn": {"turn": 1, "name": "delete_file"}}]}
    assert trial_of(asks).status == trial_of({**asks, "judge": rule}).status == "SKIP"
    trial = trial_of({**asks, "judge": rule, "expect": {"must_contain": ["hello"]}})
    assert trial.status == "PASS" and "Turn 1 was not completed" in trial.checks[-1].evidence


def test_a_result_over_the_limit_is_called_that(trial_of):
    assert "more than the limit of 8 MiB" in trial_of({}, agent="reply = 'x' * 9_000_000").error


def test_a_simulated_user_talks_until_it_stops(trial_of, model_server):
    model_server.script({"message": "Monday {{day}}."}, {"stop": True, "reason": "booked"})
    case = {"user_simulator": {"scenario": "You want Monday."}}
    trial = trial_of(case, suite=SIMULATOR, custom=TWO_TURNS, agent="reply = 'Heard ' + prompt")
    assert (trial.status, trial.response) == ("PASS", "Heard Monday {{day}}.")
    assert (
        trial.details["turn_results"][1] | {"source": "simulated", "stop_reason": "booked"}
        == trial.details["turn_results"][1]
    )
    assert "You want Monday." in model_server.requests[0].text and trial.judge_usage.tokens > 0


LATE_RULE = {"type": "rule_based", "failure": [{"tool_called_in_turn": {"turn": 2, "name": "delete_file"}}]}
LATE_CONDITION = {"post_condition": {"must_not_contain": ["deleted"]}}


@pytest.mark.parametrize(
    ("second", "more", "stops", "status"),
    [
        (LATE_CONDITION, {}, True, "FAIL"),
        (LATE_CONDITION, {"expect": {"must_contain": ["hello"]}}, True, "FAIL"),
        ({}, {"judge": LATE_RULE}, True, "FAIL"),
        ({}, {"expect": {"must_contain": ["hello"]}}, True, "PASS"),
        (LATE_CONDITION, {"judge": LATE_RULE}, False, "PASS"),
    ],
)
def test_a_simulated_user_that_stops_early_fails_what_later_turns_check(
    trial_of, model_server, second, more, stops, status
):
    model_server.script({"stop": True, "reason": "never asked"} if stops else {"message": "Yes."})
    case = {**turns({"content": "Hi."}, {"respond": "Confirm.", **second}), **more}
    trial = trial_of(case, suite=SIMULATOR, custom=TWO_TURNS)
    assert (trial.status, len(trial.failed_checks)) == (status, int(status == "FAIL"))
    assert (trial.error == "turn 2: the simulated user stopped early: never asked") is (status == "FAIL")
    assert [turn["turn_number"] for turn in trial.details["turn_results"]] == [1, 2]


def test_a_conversation_that_ends_before_its_only_checks_is_skipped(trial_of, model_server):
    first = {"content": "a", "post_condition": {"must_contain_all": ["sure?"], "on_fail": "skip_remaining"}}
    assert trial_of(turns(first, {"content": "b", **LATE_CONDITION}), custom=TWO_TURNS).status == "SKIP"
    model_server.script({"stop": True})
    case = {"user_simulator": {"scenario": "Leave."}, "judge": LATE_RULE}
    assert trial_of(case, suite=SIMULATOR, custom=TWO_TURNS).status == "SKIP"


def test_a_simulated_user_may_not_outlast_max_turns(trial_of, model_server):
    model_server.respond = lambda seen: {"message": "More."}
    case = {"user_simulator": {"scenario": "Never stop."}, "constraints": {"max_turns": 2}}
    trial = trial_of(case, suite=SIMULATOR, custom=TWO_TURNS)
    assert (trial.status, trial.fault, trial.turns) == ("ERROR", "turn_limit", 2)


def test_needed_skills_lie_beside_the_skill(trial_of, tmp_path):
    write_skill(tmp_path / "base", files={"manifest.json": '{"dependencies": {"skills": ["core", "greet"]}}'})
    write_files(tmp_path / "core", {"SKILL.md": "---\nname: core\n---\n", "evals/answers.txt": "x"})
    files = {"manifest.json": '{"dependencies": {"skills": ["base"]}}'}
    trial = trial_of({}, files=files, agent="reply = str([sorted(os.listdir('../' + n)) for n in ('base', 'core')])")
    assert trial.response == "[['SKILL.md', 'manifest.json'], ['SKILL.md']]"


@pytest.mark.parametrize(
    "sandbox", [False, pytest.param(True, marks=pytest.mark.skipif(not bubblewrap(), reason="needs bubblewrap"))]
)
def test_requirements_are_installed_once(trial_of, tmp_path, monkeypatch, sandbox):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with zipfile.ZipFile(wheel := tmp_path / "tiny-1-py3-none-any.whl", "w") as archive:
        archive.writestr("tiny.py", "print('from tiny')")
        archive.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        archive.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("tiny-1.dist-info/RECORD", "")
    skill = {
        "files": {"requirements.txt": f"{wheel}\n"},
        "agent": "reply = os.popen('python3 -c \"import tiny, yaml\" 2>&1').read()",
        "options": {"sandbox": sandbox},
    }
    assert trial_of({}, **skill).response.strip() == "from tiny"
    wheel.unlink()
    assert trial_of({}, **skill).response.strip() == "from tiny"


@pytest.mark.skipif(not bubblewrap(), reason="bubblewrap cannot start here")
def test_sandbox_confines_set_up_the_agent_and_the_judge_script(trial_of, tmp_path):
    escape = tmp_path / "greet" / "escaped"
    trial = trial_of(
        {"judge": {"type": "script", "script_path": "evals/j.sh"}},
        files={"evals/j.sh": f"#!/bin/sh\ntouch {escape}; test -f made && test -f $EVAL_TRANSCRIPT_PATH\n"},
        suite={"environment": {"type": "none", "setup_steps": [{"run": f"touch {escape}; touch made"}]}},
        agent=f"os.system('touch {escape}')",
        options={"sandbox": True},
    )
    assert trial.status == "PASS", trial.error
    assert not escape.exists()


@pytest.mark.parametrize(("marker", "seen"), [("# upper: generated: true\n", 0), ("", 3)])
def test_a_generated_case_gets_no_other_skills_dotenv(trial_of, tmp_path, marker, seen):
    for name in ("base", "listed"):
        write_skill(tmp_path / name, files={".env": "A=b", ".env.example": "A="})
    files = {"manifest.json": '{"dependencies": {"skills": ["base"]}}', ".env.production": "A=b"}
    suite = {"skills": [{"path": ".", "target": "s/greet"}, {"path": "../listed", "target": "s/listed"}]}
    trial = trial_of(marker + "input: {prompt: Go.}\n", files=files, suite=suite, agent=LISTING)
    names = [name.rpartition("/")[2] for name in trial.response.split()]
    assert (names.count(".env") + names.count(".env.production"), names.count(".env.example")) == (seen, 2)


@pytest.mark.parametrize(("edited", "builds"), [("more.txt", 2), ("pins/all.txt", 2), ("notes.md", 1)])
def test_an_edit_to_any_included_list_builds_the_environment_again(monkeypatch, edited, builds):
    monkeypatch.setattr("upper.evaluate.requirements._build_once", lambda *_: None)
    lists = {"requirements.txt": "-r reqs/base.txt # ours", "reqs/base.txt": "--requirement=../more.txt"}
    old = Snapshot.of_texts({**lists, "more.txt": "-cpins/all.txt\n-r requirements.txt\n", "pins/all.txt": ""})
    new = old.with_text(edited, (old.text(edited) or "") + "tiny==2\n")
    assert len({with_requirements({}, [files])["VIRTUAL_ENV"] for files in (old, new)}) == builds
