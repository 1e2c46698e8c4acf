"""The loop decides from the journal and the trials, and goes on rightly after whatever came between two commands."""

import json
import threading
from pathlib import Path

import pytest

import upper as library
from tests.support.files import commit_all, write_files
from tests.support.model_server import call, status
from tests.support.model_wire import Call
from tests.support.repairs import FIXER, edits, fixer_requests, gives_up, replace_in, script_fixer, try_edit
from tests.support.skills import engine_calls, says, write_skill
from upper.repair.git.merge import merge
from upper.repair.journal import Decided, Drafted, Journal
from upper.skill.snapshot import Snapshot
from upper.suite.extend import add_cases
from upper.suite.load import load_suite
from upper.suite.model import AgentJudge, Case

MEND = edits("Say hi", "Say hello")
BUILTIN = ("--engine", "builtin", "--model", "openai/tested")


def fix(upper, skill, *flags):
    outcome = upper("fix", skill, *FIXER, "--json", *flags)
    assert "skills" in outcome.json, outcome.err
    return outcome.json["skills"][0]


def writes(message, *words):
    """Answers the writer of cases, or of a sibling, with this one case."""
    case = {"id": "guest", "messages": [message], "must_contain": list(words)}

    def respond(seen):
        if "submit_cases" in seen.tools:
            return {"cases": [{**case, "covers": ["wish"]}]}
        return {"rules": []} if seen.schema and "rules" in seen.schema["properties"] else case

    return respond


def test_a_mended_environment_is_seen_without_the_summary(upper, tmp_path, model_server):
    skill = write_skill(tmp_path / "greet", agent=f"reply = body if os.path.exists({str(tmp_path / 'up')!r}) else ''")
    script_fixer(model_server, gives_up("environment"))
    assert fix(upper, skill)["status"] == "blocked"
    (tmp_path / "up").touch()
    (tmp_path / "greet-workspace/fix-1/summary.json").unlink()
    outcome = fix(upper, skill)
    assert (outcome["status"], outcome["cases"][0]["state"]) == ("passed", "passed")


def test_a_blocked_case_is_not_run_again_for_another_patch(upper, tmp_path, model_server):
    cases = {"service": says("online"), "a": says("hello"), "b": says("hello", prompt="Again.")}
    skill = write_skill(tmp_path / "greet", body="Say hi.", cases=cases)
    script_fixer(model_server, gives_up("app", "service"), MEND)
    outcome = fix(upper, skill)
    assert [(case["id"], case["state"]) for case in outcome["cases"]] == [
        ("service", "failed"),
        ("a", "fixed"),
        ("b", "fixed"),
    ]
    assert engine_calls(skill).count("service") == 1


def test_a_patch_refused_under_a_wrong_eval_is_tried_again_once_that_is_corrected(upper, tmp_path, model_server):
    skill = write_skill(tmp_path / "greet", body="Say hi.", cases={"typo": says("helo")})
    script_fixer(model_server, MEND, edits("helo", "hello", path="evals/cases/typo.yaml", cause="eval"))
    assert [attempt["reason"] for attempt in fix(upper, skill)["attempts"]] == ["no_gain", "weakens_eval"]
    assert upper("approve", skill).code == 0
    outcome = fix(upper, skill)
    assert (outcome["status"], outcome["attempts"][0]["reason"]) == ("passed", "gain")
    assert len(fixer_requests(model_server)) == 2


def test_a_case_added_beside_a_sibling_joins_the_open_repair(upper, tmp_path, model_server):
    skill = write_skill(tmp_path / "repo/greet", body="Say hi.")
    commit_all(skill.parent)
    script_fixer(model_server, MEND, otherwise=writes("Welcome our guest.", "hello"))
    assert [case["id"] for case in fix(upper, skill)["cases"]] == ["greets", "greets-sibling"]
    script_fixer(model_server, edits("hello.", "hello, kindly."), otherwise=writes("Be nice to the cook.", "kindly"))
    assert upper("add-evals", skill, "be kind", *FIXER).code == 0
    outcome = fix(upper, skill)
    assert outcome["status"] == "passed" and {"greets", "greets-sibling", "guest"} <= {
        c["id"] for c in outcome["cases"]
    }
    assert upper("apply", skill).code == 0
    assert upper("run", skill).code == 0


@pytest.mark.parametrize("ids", [[1], ["one"]])
def test_cases_added_to_evals_json_on_both_sides_merge(tmp_path, ids):
    evals = {
        "skill_name": "greet",
        "evals": [{"id": name, "prompt": "Hi.", "expectations": ["Says hi"]} for name in ids],
    }
    skill = "---\nname: greet\ndescription: Greets.\n---\nHi.\n"
    root = write_files(tmp_path / "greet", {"SKILL.md": skill, "evals/evals.json": json.dumps(evals, indent=2)})
    base = Snapshot.read(root)

    def with_case(name, prompt="Go."):
        case = Case(id=name, prompt=prompt, judges=[AgentJudge(criteria=[name], pass_threshold=1)])
        return add_cases(base, load_suite(root), "greet", [case])

    merged = merge(base, with_case("ours"), with_case("theirs"))
    entries = json.loads(merged.files.text("evals/evals.json"))["evals"]
    assert [entry["expectations"] for entry in entries] == [["Says hi"], ["ours"], ["theirs"]]
    assert len({entry["id"] for entry in entries}) == 3
    assert merge(base, with_case("same"), with_case("same", "Other.")).conflicts == ["evals/evals.json"]


def test_fix_does_not_rerun_what_add_evals_has_just_run(upper, tmp_path, model_server):
    skill = write_skill(tmp_path / "greet")
    model_server.respond = writes("Welcome our guest.", "hello")
    upper("add-evals", skill, "greet guests", *FIXER)
    before = len(engine_calls(skill))
    assert fix(upper, skill)["status"] == "passed"
    assert engine_calls(skill)[before:] == ["greets"]
    assert fix(upper, skill)["spent"]["runs"] == 2


def test_a_provider_that_hangs_is_the_environment_and_the_retry_is_a_fresh_test(upper, tmp_path, model_server):
    case = says("hello", constraints={"timeout_seconds": 1})
    skill = write_skill(tmp_path / "greet", body="Say hi.", cases={"greets": case})
    back = threading.Event()

    def respond(seen):
        if len(seen.messages) == 1:
            return call("Skill", skill="greet")
        if "Say hello" not in seen.text:
            return "hi"
        back.wait(20)
        return "hello"

    model_server.respond = respond
    assert upper("run", skill, *BUILTIN).code == 1
    waiting = try_edit(upper, skill, "Say hi", "Say hello", *BUILTIN).json
    back.set()
    assert (waiting["verdict"], waiting["reason"]) == ("inconclusive", "environment")
    assert try_edit(upper, skill, "Say hi", "Say hello", *BUILTIN).json["reason"] == "gain"


@pytest.mark.parametrize(("stalls", "reason"), [("True", "environment"), ("'hello' in body", "no_gain")])
def test_timeouts_are_the_patchs_fault_only_if_the_old_skill_still_finishes(upper, tmp_path, stalls, reason):
    down = tmp_path / "down"
    agent = f"""
        open("notes.txt", "w").close()
        if os.path.exists({str(down)!r}) and {stalls}:
            import time
            time.sleep(60)
    """
    case = says("hello", constraints={"timeout_seconds": 1})
    skill = write_skill(tmp_path / "greet", body="Say hi.", cases={"greets": case}, agent=agent)
    upper("run", skill)
    down.touch()
    assert try_edit(upper, skill, "Say hi", "Say hello").json["reason"] == reason
    down.unlink()
    assert try_edit(upper, skill, "Say hi", "Say hello").json["reason"] == "gain"


@pytest.mark.parametrize(
    ("reply", "said", "requests"),
    [
        (status(400, "This model's maximum context length is 8192 tokens"), "maximum context length", 1),
        (Call("edit_file", "{not json"), "not a JSON object", 3),
        (call("no_such_tool"), "no tool 'no_such_tool'", 3),
    ],
)
def test_a_fixer_that_cannot_work_is_reported_at_once(upper, tmp_path, model_server, reply, said, requests):
    skill = write_skill(tmp_path / "greet", body="Say hi.", cases={"a": says("hello"), "b": says("bye")})
    model_server.respond = lambda seen: reply
    [blocker] = fix(upper, skill)["blockers"]
    assert said in blocker["detail"] and len(model_server.requests) == requests
    assert said in (tmp_path / "greet-workspace/fix-1/journal.jsonl").read_text()


def test_diagnose_explains_a_result_of_another_engine_and_spends_nothing(upper, tmp_path, model_server):
    skill = write_skill(tmp_path / "greet")
    model_server.respond = lambda seen: "Good day."
    upper("run", skill, *BUILTIN)
    outcome = upper("diagnose", skill, "--no-model", "--json").json
    assert [failure["response"] for failure in outcome["failures"]] == ["Good day."]
    assert (outcome["spent"]["runs"], engine_calls(skill)) == (0, [])


@pytest.mark.parametrize("killed_before", [Decided, Drafted])
def test_a_try_that_was_killed_after_its_commit_is_accepted_again(upper, tmp_path, monkeypatch, killed_before):
    skill = write_skill(tmp_path / "greet", body="Say hi.")
    draft = Path(upper("draft", skill).out.strip())
    replace_in(draft / "SKILL.md", "Say hi", "Say hello")
    append = Journal.append

    def dies(journal, record):
        if isinstance(record, killed_before):
            raise SystemExit
        append(journal, record)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Journal, "append", dies)
        upper("try", skill, "--from", draft)
    again = upper("try", skill, "--from", draft, "--json").json
    assert (again["verdict"], again["patch"], again["runs"]) == ("accepted", 1, 0)
    assert upper("try", skill, "--from", draft, "--json").json["reason"] == "empty"


def test_a_waiting_patch_that_conflicts_with_the_branch_says_so(upper, tmp_path):
    skill = write_skill(tmp_path / "greet", body="Say hi.")
    for word in ("hey", "hi"):
        try_edit(upper, skill, "hello", word, path="evals/cases/greets.yaml")
    assert upper("approve", skill, "--patch", "2").code == 0
    stale = upper("approve", skill, "--patch", "1", "--json").json
    assert stale["reason"] == "conflict" and "evals/cases/greets.yaml" in stale["detail"]


def test_a_resubmitted_patch_keeps_its_first_claim(upper, tmp_path):
    """Otherwise the same patch could be sent until another case happened to fail, and get a new throw of the dice."""
    agent = f"reply = '' if request['case_id'] == 'b' and os.path.exists({str(tmp_path / 'down')!r}) else body"
    skill = write_skill(tmp_path / "greet", cases={"a": says("ciao"), "b": says("hello")}, agent=agent)
    assert try_edit(upper, skill, "hello.", "hello!").json["cases"] == ["a"]
    (tmp_path / "down").touch()
    upper("run", skill)
    again = try_edit(upper, skill, "hello.", "hello!").json
    assert (again["cases"], again["runs"]) == (["a"], 0)


def test_the_fixer_is_told_what_passes_which_neighbour_a_case_names_and_the_suites_format(
    upper, tmp_path, model_server
):
    write_files(tmp_path, {"farewells/SKILL.md": "---\nname: farewells\ndescription: Sees people off.\n---\nBye.\n"})
    cases = {"defers": says("farewells", prompt="See them out."), "greets": says("hello", prompt="Meet the cook.")}
    skill = write_skill(tmp_path / "greet", cases=cases)
    script_fixer(model_server, call("suite_format"), gives_up("unknown"))
    fix(upper, skill)
    first, second = fixer_requests(model_server)
    assert "greets: Meet the cook." in first.text and "farewells: Sees people off." in first.text
    assert "must_not_contain" in second.messages[-1]["content"]


def test_a_dry_run_estimates_from_earlier_trials_and_spends_nothing(upper, tmp_path):
    skill = write_skill(tmp_path / "greet", body="Say hi.", cases={"a": says("hello"), "b": says("Say")})
    [unknown] = upper("fix", skill, "--dry-run", "--json").json["skills"]
    assert (unknown["runs"], unknown["runs_if_healthy"], unknown["minutes"]) == (18, 2, None)
    assert not (tmp_path / "greet-workspace").exists() and engine_calls(skill) == []
    upper("run", skill)
    [known] = library.estimate(skill).skills
    assert (known.runs, known.earlier_trials, len(engine_calls(skill))) == (16, 2, 2) and known.minutes is not None
    assert "about 16 engine runs" in upper("fix", skill, "--dry-run").out
