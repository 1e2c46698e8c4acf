import json
import re
from pathlib import Path

import pytest

import upper as library
from tests.support.files import commit_all, git, write_files
from tests.support.model_server import call, status
from tests.support.repairs import FIXER, edits, fixer_requests, gives_up, replace_in, script_fixer, user_state
from tests.support.skills import engine_calls, says, write_skill

CASES = {
    "morning": says("hello", prompt="Greet the early shift."),
    "evening": says("hello", prompt="Greet the night porter."),
    "polite": says("kindly", prompt="Be nice."),
}
MEND = edits("Say hi", "Say hello")


@pytest.fixture
def skill(tmp_path):
    root = write_skill(tmp_path / "repo/skills/greet", body="Say hi, kindly.", cases=CASES)
    commit_all(tmp_path / "repo")
    return root


def fix(upper, skill, *flags):
    outcome = upper("fix", skill, *FIXER, "--json", *flags)
    assert "skills" in outcome.json, outcome.err
    return outcome.code, outcome.json["skills"][0]


def test_repairs_on_a_branch_within_3n_plus_12_runs(upper, skill, model_server):
    repo, before = skill.parent.parent, user_state(skill.parent.parent)
    script_fixer(model_server, MEND)

    code, outcome = fix(upper, skill)

    assert (code, outcome["status"], outcome["branch"]) == (0, "passed", "upper/greet-1")
    assert (outcome["before"], outcome["after"]) == ({"passed": 1, "total": 3}, {"passed": 3, "total": 3})
    assert len(engine_calls(skill)) == outcome["spent"]["runs"] <= 3 * 3 + 12
    assert user_state(repo) == before
    assert git(repo, "status", "--porcelain") == ""
    assert git(repo, "diff", "--name-only", "main", "upper/greet-1") == "skills/greet/SKILL.md"
    assert "Cause: instructions" in git(repo, "log", "-1", "--format=%b", "upper/greet-1")
    assert Path(outcome["report"]).is_file()
    assert not list((skill.parent / "greet-workspace").rglob("SKILL.md"))

    assert upper("apply", skill, "--json").json["files"] == ["SKILL.md"]
    assert "Say hello" in (skill / "SKILL.md").read_text()
    assert upper("status", skill, "--json").json["state"] == "none"


def test_a_kept_back_case_never_reaches_the_fixer(upper, skill, model_server):
    script_fixer(
        model_server,
        [
            call("read_file", path="evals/cases/evening.yaml"),
            call("search", pattern="porter"),
            call("run", command="cat evals/cases/*"),
        ],
        MEND,
    )
    _, outcome = fix(upper, skill)
    assert {case["id"]: case["held_out"] for case in outcome["cases"]} == {
        "morning": False,
        "evening": True,
        "polite": False,
    }
    assert "early shift" in model_server.requests[0].text
    assert not any("night porter" in seen.text for seen in model_server.requests)


def test_the_terminal_shows_cause_diff_verdict_and_next_command(upper, skill, model_server):
    script_fixer(model_server, MEND)
    shown = upper("fix", skill, *FIXER).out
    for text in ("Budget:", "instructions", "+Say hello, kindly.", "accepted", "upper/greet-1", "upper apply"):
        assert text in shown


def test_a_refused_patch_goes_back_with_its_reason_and_is_not_run_twice(upper, skill, model_server):
    useless, harmful = edits("Say hi", "Say hey"), edits("Say hi, kindly", "Say hello")
    script_fixer(model_server, useless, useless, harmful)
    code, outcome = fix(upper, skill)
    assert (code, outcome["status"], outcome["branch"]) == (1, "blocked", None)
    assert [(a["reason"], a["runs"] > 0) for a in outcome["attempts"]] == [
        ("no_gain", True),
        ("no_gain", False),
        ("regression", True),
    ]
    assert outcome["attempts"][2]["cases"] == ["polite"]
    assert "no_gain" in fixer_requests(model_server)[1].text
    [blocker] = outcome["blockers"]
    assert (blocker["cases"], len(blocker["tried"])) == (["morning", "evening"], 3)


def test_starts_from_the_latest_result(upper, skill, model_server):
    upper("run", skill)
    script_fixer(model_server, MEND)
    _, outcome = fix(upper, skill)
    assert outcome["status"] == "passed"
    assert outcome["before"] == {"passed": 1, "total": 3}
    assert len(engine_calls(skill)) <= 3 * 3 + 12


def test_an_earlier_pass_proves_nothing(upper, tmp_path):
    switch = tmp_path / "broken"
    skill = write_skill(tmp_path / "greet", agent=f"reply = '' if os.path.exists({str(switch)!r}) else body")
    assert upper("run", skill).code == 0
    switch.touch()
    outcome = upper("fix", skill, "--json")
    assert outcome.code == 2 and "--fixer" in outcome.json["error"]["message"]


def test_an_open_repair_with_no_patch_does_not_live_on_old_passes(upper, tmp_path):
    skill = write_skill(tmp_path / "greet")
    upper("draft", skill)
    assert [upper("fix", skill, "--json").json["spent"]["runs"] for _ in range(2)] == [1, 1]


def test_passing_evals_do_not_hide_a_lint_error(upper, tmp_path):
    skill = write_skill(tmp_path / "greet", body="Say hello. See [the guide](guide.md).")
    [note] = upper("fix", skill, "--json").json["skills"][0]["notes"]
    assert "1 error" in note and "guide.md" in note


def test_a_result_from_before_an_edit_is_not_used(upper, skill):
    upper("run", skill)
    replace_in(skill / "SKILL.md", "Say hi", "Say hello")
    outcome = upper("fix", skill, "--json")
    assert (outcome.code, outcome.json["spent"]["runs"], outcome.json["skills"][0]["branch"]) == (0, 3, None)
    assert upper("status", skill, "--json").json["state"] == "none"


def test_starts_from_skill_ups_result(upper, skill, model_server, tmp_path):
    failed = {
        "status": "FAIL",
        "assertion_results": [{"text": "expect.must_contain", "passed": False, "evidence": "odd words"}],
    }
    rows = [{"case_id": name, "title": "", "status": "FAIL", "grading": failed} for name in ("morning", "evening")]
    result = tmp_path / "result.json"
    result.write_text(
        json.dumps({"skill_name": "greet", "case_results": [*rows, {"case_id": "polite", "status": "PASS"}]})
    )
    script_fixer(model_server, MEND)
    _, outcome = fix(upper, skill, "--result", result)
    assert outcome["status"] == "passed"
    assert "odd words" in model_server.requests[0].text
    assert engine_calls(skill).count("polite") == 2


def test_all_errors_stop_before_any_fixer_call_and_a_mended_engine_goes_on(upper, tmp_path, model_server):
    switch = tmp_path / "mended"
    skill = write_skill(
        tmp_path / "repo/greet", cases=CASES, body="hello, kindly", agent=f"assert os.path.exists({str(switch)!r})"
    )
    commit_all(skill.parent)
    code, outcome = fix(upper, skill)
    assert (code, [blocker["cause"] for blocker in outcome["blockers"]]) == (1, ["environment"])
    assert model_server.requests == [] and git(skill, "branch", "--list", "upper/*") == ""
    switch.touch()
    assert fix(upper, skill)[0] == 0


def test_one_blocked_cause_does_not_stop_the_others(upper, tmp_path, model_server):
    cases = {"service": says("online"), **CASES}
    skill = write_skill(tmp_path / "greet", body="Say hi, kindly.", cases=cases)
    model_server.respond = lambda seen: gives_up("app", "service") if '"service"' in seen.text else MEND
    code, outcome = fix(upper, skill)
    assert (code, outcome["after"]) == (1, {"passed": 3, "total": 4})
    assert [(b["cause"], b["cases"], b["next_step"]) for b in outcome["blockers"]] == [("app", ["service"], "Mend it.")]


def test_a_wrong_case_is_a_blocker_with_a_diff_until_edits_are_allowed(upper, tmp_path, model_server):
    skill = write_skill(tmp_path / "greet", cases={"typo": says("helo")})
    script_fixer(model_server, edits("helo", "hello", path="evals/cases/typo.yaml", cause="eval"))
    code, outcome = fix(upper, skill)
    [blocker] = outcome["blockers"]
    assert (code, blocker["cause"], outcome["branch"]) == (1, "eval", None)
    assert "+  - hello" in blocker["diff"] and "upper approve" in blocker["next_step"]
    assert fix(upper, skill)[1]["blockers"][0]["diff"] == blocker["diff"]

    code, outcome = fix(upper, skill, "--allow-eval-edits")
    assert (code, outcome["attempts"][0]["reason"]) == (0, "eval_change")
    assert "weakens_eval" in outcome["attempts"][0]["flags"][0]
    assert len(model_server.requests) == 1


def test_a_case_that_sometimes_passes_blocks_a_target_of_1_and_stays_so(upper, tmp_path, model_server):
    counter = tmp_path / "count"
    agent = f"""
        with open({str(counter)!r}, "a") as count:
            count.write("x")
            reply = "" if count.tell() == 1 else body
    """
    skill = write_skill(tmp_path / "greet", agent=agent)
    script_fixer(model_server, edits("Say hello.", "Say hello!"))
    for _ in range(2):
        code, outcome = fix(upper, skill, "--parallelism", "1", "--target", "1")
        assert (code, outcome["cases"][0]["state"], outcome["branch"]) == (1, "flaky", None)
        [blocker] = outcome["blockers"]
        tally = outcome["cases"][0]["after"]
        assert blocker["cause"] == "flaky" and f"passed {tally['total'] - 1} of {tally['total']}" in blocker["detail"]


def test_a_spent_budget_stops_mid_step_and_the_next_command_repeats_nothing(upper, skill, model_server):
    script_fixer(model_server, MEND)
    first = upper("fix", skill, *FIXER, "--json", "--max-runs", "7")
    assert (first.code, first.json["status"], len(engine_calls(skill))) == (1, "out_of_budget", 7)
    assert "cannot cover one attempt" in first.err
    assert first.json["spent"]["cost_usd"] is None
    assert fix(upper, skill)[1]["status"] == "passed"
    assert len(engine_calls(skill)) == 2 * 3 + 12 + 1 and len(fixer_requests(model_server)) == 1


def test_max_attempts(upper, skill, model_server):
    script_fixer(model_server, edits("Say hi", "Say hey"))
    _, outcome = fix(upper, skill, "--max-attempts", "1")
    assert (outcome["status"], len(outcome["attempts"])) == ("out_of_budget", 1)
    assert "--max-attempts" in outcome["blockers"][0]["next_step"]


def test_max_minutes_ends_a_running_trial(upper, tmp_path):
    skill = write_skill(tmp_path / "greet", agent="import time; time.sleep(600)")
    assert upper("fix", skill, "--json", "--max-minutes", "0.01").json["status"] == "out_of_budget"


def test_secrets_reach_neither_the_fixer_nor_any_file(upper, tmp_path, model_server, monkeypatch):
    secret = "s3cr3t-" + "value-of-ours"
    monkeypatch.setenv("SHOP_TOKEN", secret)
    skill = write_skill(tmp_path / "greet", body="Say hi.", agent="reply = body + os.environ['SHOP_TOKEN']")
    script_fixer(model_server, call("run", command="env"), edits("Say hi", f"Say hello {secret}"), MEND)
    outcome = upper("fix", skill, *FIXER, "--json")
    assert [a["reason"] for a in outcome.json["skills"][0]["attempts"]] == ["secret", "gain"]
    assert secret not in outcome.out + outcome.err + fixer_requests(model_server)[1].text
    state = tmp_path / "greet-workspace"
    assert not [path for path in state.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()]
    assert secret not in git(state / "repository.git", "log", "-p", "--all")


def test_the_narrow_fixer_adds_one_rule(upper, skill, model_server, monkeypatch):
    monkeypatch.setenv("UPPER_FIXER_STYLE", "narrow")
    model_server.script({"rule": "Every reply must say `."}, {"rule": "Every reply must say hello."})
    _, outcome = fix(upper, skill)
    assert outcome["status"] == "passed" and model_server.requests[0].tools == []
    [attempt] = outcome["attempts"]
    assert "+Every reply must say hello." in attempt["diff"]


@pytest.mark.parametrize("copied", ["<{}> ", "`{}` "])
def test_the_narrow_fixer_writes_no_quoting_mark_into_the_skill(upper, skill, model_server, monkeypatch, copied):
    monkeypatch.setenv("UPPER_FIXER_STYLE", "narrow")
    write_files(skill, {"evals/triggers.json": '[{"query": "Welcome Ana", "should_trigger": true}]'})

    def respond(seen):
        mark = re.search(r"<(description-\w+)>\n.*instructions begin", seen.text, re.DOTALL)
        if mark:
            return {"description": f"Greets people. {copied.format(mark[1])}Use when someone arrives."}
        return {"skill": "(none)"} if "(none)" in seen.system else "hello"

    model_server.respond = respond
    (attempt,) = fix(upper, skill, "--engine", "prompt", "--max-attempts=1")[1]["attempts"]
    assert '+description: "Greets people. Use when someone arrives."\n' in attempt["diff"]


def test_a_patch_must_harm_no_engine(upper, tmp_path, model_server):
    skill = write_skill(tmp_path / "greet", body="Say hi.")

    def respond(seen):
        if "propose_patch" in seen.tools:
            return MEND
        return "nothing" if "Say hello" in seen.text else "hello"

    model_server.respond = respond
    _, outcome = fix(upper, skill, "--engine", "scripted", "--engine", "prompt", "--max-attempts", "1")
    assert [case["id"] for case in outcome["cases"]] == ["greets@scripted", "greets@prompt"]
    assert (outcome["attempts"][0]["reason"], outcome["attempts"][0]["cases"]) == ("regression", ["greets"])


def test_bad_input(upper, skill, tmp_path, model_server):
    model_server.respond = lambda seen: status(401)
    before = user_state(skill.parent.parent)
    refused = upper("fix", skill, *FIXER, "--json")
    assert refused.code == 2 and "OPENAI_API_KEY" in refused.json["error"]["message"]
    assert user_state(skill.parent.parent) == before
    assert upper("fix", tmp_path / "nowhere").code == 2

    (skill / "evals/cases/polite.yaml").write_text("input:\n  prompt: [unclosed\n")
    broken = upper("fix", skill, *FIXER, "--json")
    assert broken.code == 2
    assert broken.json["error"]["file"] == str(skill / "evals/cases/polite.yaml") and broken.json["error"]["line"]


def test_python_api(skill, model_server):
    script_fixer(model_server, MEND)
    with pytest.raises(library.OutOfBudget):
        library.diagnose(skill, max_runs=0)
    assert library.run(skill, include_case_name="morn*", iteration=2).total == 2
    assert library.run(skill).failed == 2
    assert [cause.cases for cause in library.diagnose(skill).causes] == [["morning", "evening"]]
    assert library.fix(skill, fixer="openai/m", max_runs=30).status == "passed"
    with pytest.raises(TypeError, match="max_run"):
        library.fix(skill, max_run=3)
