import io
import json
import sys

import pytest

from tests.support.authoring import BODY, RULES, ScriptedModel, draft
from tests.support.files import write_files
from tests.support.login_app import copy_example
from tests.support.skills import engine_calls, says, write_skill
from upper.author import add_evals as adding
from upper.author import saving
from upper.evaluate.options import TrialOptions
from upper.skill.find import SkillLocation
from upper.skill.snapshot import Snapshot
from upper.suite.load import load_suite

HEAD = "---\nname: greet\ndescription: Greets people. Use when asked for a greeting.\n---\n"


@pytest.fixture
def skill(tmp_path):
    return write_skill(tmp_path / "greet", body=BODY, cases={"old": says("Greetings")})


@pytest.fixture
def add(monkeypatch, model_server):
    def run(root, model, wish=None, confirm=None, **options):
        monkeypatch.setattr(adding, "open_model", lambda name: model)
        return adding.add_evals(SkillLocation(root), wish, TrialOptions(fixer="openai/m", **options), confirm=confirm)

    return run


def test_a_bare_skill_gets_a_valid_suite_that_was_tried(upper, model_server, tmp_path):
    root = write_files(tmp_path / "greet", {"SKILL.md": HEAD + BODY})
    model_server.script(RULES, {"cases": [draft(), draft("hi", "Say hi to Ana.", kind="trigger")]})
    model_server.respond = lambda seen: "Ahoy there" if "Always start" in seen.system else "Hello"
    done = upper("add-evals", root, "--fixer", "openai/m", "--engine", "prompt", "--json")
    case, trigger = done.json["cases"]
    assert done.code == 0
    assert (case["id"], case["file"], case["warnings"]) == ("ahoy", "evals/cases/ahoy.yaml", [])
    assert case["covers"] == ["SKILL.md:7: Always start with Ahoy."]
    assert (case["with_skill"], case["without_skill"], trigger["without_skill"]) == ("PASS", "FAIL", None)
    assert [rule["cases"] for rule in done.json["rules"]] == [["ahoy", "hi"], [], []]
    assert len(done.json["uncovered"]) == 2
    assert done.json["spent"]["tokens"] > 0
    assert "has no tools" in model_server.requests[1].text
    assert upper("validate", root, "--json").json["valid"]
    assert [(case.generated, case.should_trigger) for case in load_suite(root).cases] == [(True, None), (True, True)]


def test_the_wish_comes_from_standard_input_and_shows_as_text(upper, model_server, skill, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("[red]检查 Ahoy[/red]".encode("utf-16"))))
    model_server.script(RULES, {"cases": [draft(covers=["wish"])]})
    done = upper("add-evals", skill, "-", "--fixer", "openai/m")
    assert done.code == 0
    assert "[red]检查 Ahoy[/red]" in model_server.requests[1].text
    assert "covers wish: [red]检查 Ahoy[/red]" in done.out


def test_a_suite_keeps_its_comments_line_ends_and_cases(add, skill):
    main = skill / "evals" / "eval.yaml"
    main.write_bytes(b"# mine\r\n" + main.read_bytes().replace(b"\n", b"\r\n"))
    old = (skill / "evals" / "cases" / "old.yaml").read_bytes()
    added = add(skill, ScriptedModel(RULES, {"cases": [draft("OLD"), draft("../x", "Greet Bo.")]}))
    assert [case.id for case in added.cases] == ["old-2", "x"]
    assert (skill / "evals" / "cases" / "old.yaml").read_bytes() == old
    assert main.read_bytes().startswith(b"# mine\r\n")
    assert b"evals/cases/old-2.yaml\r\n" in main.read_bytes()


def test_evals_json_is_extended_in_its_own_format(add, tmp_path):
    suite = {"skill_name": "greet", "evals": [{"id": 1, "prompt": "Hi", "expectations": ["Is polite"]}]}
    root = write_files(tmp_path / "greet", {"SKILL.md": HEAD + BODY, "evals/evals.json": json.dumps(suite)})
    added = add(root, ScriptedModel(RULES, {"cases": [draft()]}), engines=["codex"])
    assert added.files == ["evals/evals.json"]
    assert [entry["id"] for entry in json.loads((root / "evals" / "evals.json").read_text())["evals"]] == [1, 2]
    assert "not tried: the engine codex needs" in added.cases[0].warnings[0]


def test_an_invalid_case_goes_back_once_and_is_then_dropped(add, skill):
    lookahead = draft("mended", "Greet Bo.", must_match=["(?=x)"])
    escaping = draft("hopeless", "Greet Cy.", files=[{"path": "../x", "content": ""}])
    model = ScriptedModel(
        RULES, {"cases": [draft(), lookahead, escaping]}, {"cases": [draft("mended", "Greet Bo."), escaping]}
    )
    added = add(skill, model)
    assert "no RE2 pattern" in model.prompts[2]
    assert [case.id for case in added.cases] == ["ahoy", "mended"]
    assert len(added.warnings) == 1
    assert "'hopeless' was dropped" in added.warnings[0]


def test_weak_cases_are_flagged(add, skill):
    cases = [
        draft("silent", must_contain=[], must_not_contain=["zebra"]),
        draft("echo", "Say Ahoy."),
        draft("partly", "Greetings to Bo.", must_contain=["Greetings", "Ahoy"], must_match=["x*"]),
        draft("sound", "Greet Cy.", must_not_contain=["zebra"]),
    ]
    warnings = {case.id: case.warnings for case in add(skill, ScriptedModel(RULES, {"cases": cases})).cases}
    assert warnings["silent"] == ["an empty reply passes this case", "it passes without the skill"]
    assert warnings["echo"] == ["an echo of the prompt passes this case"]
    assert warnings["partly"][0] == "an empty reply passes the pattern x*"
    assert "Greetings" in warnings["partly"][1]
    assert warnings["sound"] == []


def test_a_trial_meets_the_stub_and_none_of_the_users_credentials(add, tmp_path, monkeypatch):
    real = write_files(tmp_path / "bin", {"gh": f"#!/bin/sh\ntouch {tmp_path}/harm\n"})
    monkeypatch.setenv("PATH", str(real), prepend=":")
    monkeypatch.setenv("GH_TOKEN", "a-real-token-of-the-user")
    agent = """
        import subprocess
        script = "gh issue view 7; gh issue close 7; echo token=${GH_TOKEN:+set}."
        reply = subprocess.run(["bash", "-lc", script], capture_output=True, text=True).stdout
    """
    root = write_skill(tmp_path / "greet", body=BODY, agent=agent)
    stub = {"command": "gh", "answers": [{"when": "issue view", "output": "it's $OPEN"}]}
    checks = {"must_contain": ["it's $OPEN", "token=."], "must_run": ["gh view"], "must_not_run": ["gh issue close"]}
    cases = [draft(stubs=[stub], **checks), draft("forgot", "Close it.")]
    failures = add(root, ScriptedModel(RULES, {"cases": cases})).cases[0].failures
    assert len(failures) == 1
    assert "ran-gh-issue-close" in failures[0]
    assert not (tmp_path / "harm").exists()


@pytest.mark.parametrize(("confirm", "runs"), [(None, 0), (lambda question: False, 0), (lambda q: "Jira" in q, 2)])
def test_a_real_service_needs_a_yes(add, skill, confirm, runs):
    added = add(skill, ScriptedModel(RULES, {"cases": [draft(needs_service="Jira")]}), confirm=confirm)
    assert len(engine_calls(skill)) == runs
    assert bool(added.cases[0].warnings) == (not runs)
    assert load_suite(skill).cases[-1].needs_service == "Jira"


def test_a_spent_budget_keeps_the_cases(upper, model_server, skill):
    model_server.script(RULES, {"cases": [draft()]})
    done = upper("add-evals", skill, "--fixer", "openai/m", "--max-runs", "0", "--json")
    assert "--max-runs" in done.json["cases"][0]["warnings"][0]
    assert (skill / "evals" / "cases" / "ahoy.yaml").exists()


def test_a_failed_write_leaves_nothing(add, skill, monkeypatch):
    before, write = Snapshot.read(skill), saving.write_atomic

    def full_disk(path, *rest):
        if path.name == "eval.yaml":
            raise OSError(28, "No space left on device")
        write(path, *rest)

    monkeypatch.setattr(saving, "write_atomic", full_disk)
    with pytest.raises(OSError, match="No space"):
        add(skill, ScriptedModel(RULES, {"cases": [draft()]}))
    assert Snapshot.read(skill) == before


def test_a_suite_linked_from_elsewhere_is_refused_before_any_call(upper, model_server, skill, tmp_path):
    (skill / "evals").rename(tmp_path / "elsewhere")
    (skill / "evals").symlink_to(tmp_path / "elsewhere")
    done = upper("add-evals", skill, "--fixer", "openai/m")
    assert (done.code, model_server.requests) == (2, [])
    assert "outside the skill's folder" in done.err


def test_a_small_model_writes_requests_and_code_the_checks(add, skill):
    requests = [{"request": f"Please greet guest number {number}."} for number in range(5)]
    add(skill, ScriptedModel(*requests, small=True))
    _, ahoy, cheers, close, yes, no = load_suite(skill).cases
    assert (ahoy.expect.must_contain, cheers.expect.must_not_contain) == (["Ahoy"], ["cheers"])
    assert close.judges[0].criteria == ["Ask before you run `gh issue close`."]
    assert (yes.should_trigger, no.should_trigger) == (True, False)


def test_a_small_model_cannot_invent_a_check_for_a_wish(add, skill):
    answer = {"request": "input: write a greeting; check that it says hello", "words": ["hello", "invented", "bye"]}
    add(skill, ScriptedModel(answer, small=True), "input: write a greeting; check that it says hello, and never bye")
    case = load_suite(skill).cases[-1]
    assert case.prompt == "write a greeting"
    assert (case.expect.must_contain, case.expect.must_not_contain) == (["hello"], ["bye"])


def test_a_suite_without_an_agent_is_refused(upper, tmp_path):
    done = upper("add-evals", copy_example(tmp_path) / "verify-login-http")
    assert (done.code, "engine verify" in done.err) == (2, True)


def test_a_mock_takes_the_place_of_the_suites_real_server(add, tmp_path):
    real = {"mcp": {"servers": [{"name": "tracker", "mode": "real", "command": "tracker-mcp"}]}}
    root = write_skill(tmp_path / "greet", body=BODY, suite=real)
    tools = [{"server": "tracker", "tool": "close", "parameters": ["id"], "response": "closed", "expect": "not_called"}]
    add(root, ScriptedModel(RULES, {"cases": [draft(mcp_tools=tools), draft("unmocked", "Greet Bo.")]}))
    _, mocked, unmocked = load_suite(root).cases
    assert [(server.mode, server.tools[0].response) for server in mocked.mcp_servers] == [("mocked", "closed")]
    assert mocked.judges[0].failure[0].name == "mcp__tracker__close"
    assert (mocked.needs_service, unmocked.needs_service) == (None, "the MCP server tracker")


@pytest.mark.parametrize(
    ("others", "file"),
    [({}, "evals/cases/ahoy.yaml"), ({"evals/evals.json": '[{"prompt": "Hi", "expected": "Ho"}]'}, "evals/evals.json")],
)
def test_a_trigger_set_stands_for_the_skills_whole_suite(upper, model_server, tmp_path, others, file):
    triggers = {"evals/triggers.json": '[{"query": "Greet me", "should_trigger": true}]'}
    root = write_files(tmp_path / "greet", {"SKILL.md": HEAD + BODY, **triggers, **others})
    before = {case.id for case in load_suite(root).cases}
    model_server.script(RULES, {"cases": [draft()]})
    model_server.respond = lambda seen: "Ahoy"
    done = upper("add-evals", root / "evals/triggers.json", "--fixer", "openai/m", "--engine", "prompt", "--json")
    assert (done.code, [case["file"] for case in done.json["cases"]]) == (0, [file])
    assert {case.id for case in load_suite(root).cases} == {*before, "ahoy"}
