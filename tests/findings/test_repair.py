import io
from pathlib import Path

import pytest

import upper as api
from tests.support import faulty
from tests.support.chats import script_chat
from tests.support.files import commit_all, git, write_files
from tests.support.model_server import call
from tests.support.repairs import FIXER, edits, fixer_requests, replace_in, try_edit, user_state
from tests.support.skills import engine_calls, says, write_skill
from tests.support.stored_conversations import ClaudeLog
from upper.chat.consent import Consent
from upper.report.blocks import proposal_lines
from upper.results.repair import Attempt

PROBLEM = ("--problem", faulty.COMPLAINT, "--file", "~/march.csv")
AUDIT = ("--audit", "--unconfined")
SEPARATOR = edits(*faulty.SEPARATOR_FIX, "scripts/total.py", "script", "Read thousands")
EMPTY = edits(*faulty.EMPTY_FIX, "scripts/total.py", "script", "Total an empty invoice")
COMMAND = edits("scripts/count.py", "scripts/rows.py")
FINDS_TWO = [
    faulty.empty_test(harm="medium"),
    faulty.separator_test(("skill", "Prices may have a thousands separator"), harm="high"),
    call("finish"),
]


def with_suite(skill, agent=""):
    """Its one case passes for as long as SKILL.md speaks of a separator."""
    instructions = (skill / "SKILL.md").read_bytes()
    write_skill(skill, cases={"rule": says("separator")}, files={"SKILL.md": instructions}, agent=agent)
    commit_all(skill.parent)


def fix(upper, skill, *flags):
    done = upper("fix", skill, *flags, *FIXER, "--json")
    assert "skills" in done.json, done.err
    return done.json["skills"][0]


def states(outcome):
    return [finding["state"] for finding in outcome["findings"]]


def subjects(skill, outcome):
    return git(skill, "log", "--reverse", "--format=%s", f"main..{outcome['branch']}").split("\n")


def test_a_complaint_about_a_skill_with_no_suite_is_proven_with_no_agent_run(upper, skill, model_server, tmp_path):
    faulty.script_models(model_server, [faulty.separator_test()], [SEPARATOR])
    before, summary = user_state(skill.parent), Path.home() / "summary.md"
    outcome = fix(upper, skill, *PROBLEM, "--summary", summary)
    assert (outcome["status"], states(outcome), outcome["spent"]["runs"]) == ("passed", ["fixed"], 0)
    assert subjects(skill, outcome) == ["Reproduce: The separator goes wrong", "Read thousands"]
    assert user_state(skill.parent) == before
    for report in (summary, Path(outcome["report"])):
        assert "tests/test_separator.py" in report.read_text()
        assert "it should be 1,204.50" in report.read_text()


def test_what_is_not_reproduced_changes_and_runs_nothing(upper, skill, model_server, monkeypatch):
    with_suite(skill)
    faulty.script_models(model_server, [faulty.gives_up()])
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(faulty.COMPLAINT.encode("utf-16"))))
    outcome = fix(upper, skill, "--problem", "-")
    assert (outcome["status"], states(outcome), outcome["branch"]) == ("blocked", ["not_reproduced"], None)
    assert engine_calls(skill) == []
    plain = fix(upper, skill)
    assert (plain["status"], plain["findings"]) == ("passed", [])
    assert "--audit" in plain["hint"]


def test_a_documented_command_is_mended_and_its_test_cannot_be_changed(upper, skill, model_server):
    cheat = edits('self.assertEqual(run(script, "two.csv"), "2")', "pass", "tests/test_count.py", "eval")
    faulty.script_models(model_server, [faulty.command_test()], [cheat, COMMAND])
    outcome = fix(upper, skill, "--problem", "counting the rows fails", "--allow-eval-edits")
    assert [attempt["reason"] for attempt in outcome["attempts"]] == ["eval_change", "weakens_eval", "gain"]
    assert states(outcome) == ["fixed"]


def test_a_repair_that_was_cut_off_goes_on_without_a_new_test(upper, skill, model_server):
    useless = edits("import csv, sys", "import csv, os, sys", "scripts/total.py")
    faulty.script_models(model_server, [faulty.separator_test()], [useless, SEPARATOR])
    first = fix(upper, skill, *PROBLEM, "--max-attempts", 0)
    assert (first["status"], states(first)) == ("out_of_budget", ["reproduced"])
    assert states(fix(upper, skill, *PROBLEM)) == ["fixed"]
    assert "204.50" in fixer_requests(model_server)[-1].messages[-1]["content"]


def test_a_fault_that_nobody_mends_blocks_the_repair(upper, skill, model_server):
    blocker = call("report_blocker", cause="unknown", cases=[], evidence="Two ways.", next_step="Choose.")
    faulty.script_models(model_server, [faulty.separator_test()], [blocker])
    outcome = fix(upper, skill, *PROBLEM)
    assert (outcome["status"], states(outcome)) == ("blocked", ["reproduced"])
    assert outcome["blockers"][0]["cases"] == ["tests/test_separator.py"]


def test_an_audits_patches_share_one_search_for_harm(upper, skill, model_server):
    with_suite(skill)
    faulty.script_models(model_server, [FINDS_TWO], [SEPARATOR, EMPTY])
    outcome = fix(upper, skill, *AUDIT)
    assert (outcome["status"], states(outcome)) == ("passed", ["fixed", "fixed"])
    assert subjects(skill, outcome)[1::2] == ["Read thousands", "Total an empty invoice"]
    assert [attempt["runs"] for attempt in outcome["attempts"]] == [0, 0, 0, 0]
    assert 1 <= len(engine_calls(skill)) <= 2


@pytest.mark.real
def test_the_audits_patch_that_does_harm_is_taken_back(upper, skill, model_server):
    with_suite(skill)
    harmful = [call("edit_file", path="SKILL.md", old="a thousands separator", new="commas"), *SEPARATOR]
    faulty.script_models(model_server, [FINDS_TWO], [harmful, EMPTY, SEPARATOR])
    outcome = fix(upper, skill, *AUDIT)
    assert (outcome["status"], states(outcome)) == ("passed", ["fixed", "fixed"])
    assert [attempt["undone"] for attempt in outcome["attempts"]] == [False, True, False, False, False]
    assert "a thousands separator" in git(skill, "show", f"{outcome['branch']}:invoice/SKILL.md")


def test_a_catalogue_is_audited_also_where_it_has_no_suite(skill, model_server):
    faulty.write_faulty_skill(skill.parent / "second")
    faulty.script_models(model_server, [call("finish")] * 2)
    outcome = api.fix(skill.parent, audit=True, unconfined=True, fixer="openai/m")
    assert [(item.status, item.branch) for item in outcome.skills] == [("passed", None)] * 2


def test_a_plain_fix_takes_up_the_test_that_add_evals_left(upper, skill, model_server):
    faulty.script_models(model_server, [faulty.separator_test()], [SEPARATOR])
    upper("add-evals", skill, faulty.COMPLAINT, "--file", "march.csv", *FIXER)
    (finding,) = fix(upper, skill)["findings"]
    assert (finding["summary"], finding["state"]) == ("The separator goes wrong", "fixed")


def test_a_fault_in_the_instructions_goes_through_the_gate(upper, tmp_path, model_server):
    skill = write_skill(tmp_path / "greet")
    case = {"id": "crew", "messages": ["Greet the crew."], "must_contain": ["ahoy"]}
    basis = {"kind": "user", "quote": "it must say ahoy"}
    submits = call("submit_case", summary="Wrong greeting", cause="No rule.", basis=basis, case=case)
    faulty.script_models(model_server, [submits], [edits("Say hello.", "Say hello and ahoy.")])
    outcome = fix(upper, skill, "--problem", "it must say ahoy")
    assert (outcome["status"], states(outcome)) == ("passed", ["fixed"])
    assert outcome["findings"][0]["test"] == "evals/cases/crew.yaml"


def test_a_past_conversation_is_shown_and_then_repaired(upper, skill, model_server):
    log = ClaudeLog(Path.home()).user("Add up march.csv").load(skill)
    log.read(Path.home() / "march.csv", faulty.MARCH.decode()).reply("204.50").user("No, it should be 1,204.50")
    faulty.script_models(model_server, [faulty.separator_test()], [SEPARATOR])
    done = upper("fix", skill, "--session", "last", *FIXER, "--json")
    (finding,) = done.json["skills"][0]["findings"]
    assert (finding["source"], finding["state"]) == ("session", "fixed")
    assert "This will go to the model" in done.err


@pytest.mark.parametrize(("answer", "status"), [("y", "passed"), ("n", "declined")])
def test_the_chat_uses_a_file_once_the_user_agrees(upper, skill, model_server, monkeypatch, answer, status):
    monkeypatch.setattr(Consent, "can_ask", property(lambda self: True, lambda self, value: None), raising=False)
    monkeypatch.setattr(Consent, "_read_answer", lambda self, question: answer)
    faulty.script_models(model_server, [faulty.separator_test()])
    step = call("fix", problem="Wrong total", files=["~/march.csv"])
    script_chat(model_server, step, fixer=[SEPARATOR], otherwise=model_server.respond)
    done = upper("chat", skill, "-m", f"With ~/march.csv {faulty.COMPLAINT}", *FIXER, "--json")
    assert done.json["status"] == status
    assert any("desk" in seen.text for seen in model_server.requests) is (answer == "y")


def test_a_host_agents_reproduction_meets_the_same_rules(upper, skill):
    draft = Path(upper("draft", skill, "--json").json["path"])

    def send(*flags):
        return upper("try", skill, "--from", draft, "-m", "Empty invoices crash", *flags, "--json").json

    write_files(draft, {"tests/test_empty.py": "# upper: generated: true\n" + faulty.code_of("rnu()")})
    assert "own code raised NameError" in send()["detail"]
    write_files(draft, {"tests/test_empty.py": "# upper: generated: true\n" + faulty.code_of(faulty.EMPTY_BODY)})
    assert "No file of the skill holds" in send("--basis", "Empty invoices are welcome")["detail"]
    assert states(send("--basis", "An invoice with no rows totals zero")) == ["reproduced"]
    replace_in(draft / "tests/test_empty.py", "assertEqual", "assertNotEqual")
    assert send("--allow-eval-edits")["verdict"] == "rejected"
    replace_in(draft / "tests/test_empty.py", "assertNotEqual", "assertEqual")
    replace_in(draft / "scripts/total.py", *faulty.EMPTY_FIX)
    mended = send()
    assert (mended["verdict"], mended["reason"], mended["runs"], states(mended)) == ("accepted", "gain", 0, ["fixed"])
    assert "apply" in mended["next_step"]


def test_a_patch_of_markdown_alone_may_not_break_a_documented_command(upper, skill):
    replace_in(skill / "SKILL.md", "scripts/count.py", "scripts/rows.py")
    write_files(skill, {"tests/test_count.py": "# upper: generated: true\n" + faulty.code_of(faulty.COMMAND_BODY)})
    refused = try_edit(upper, skill, "rows.py FILE", "total.py FILE", "--unproven").json
    assert (refused["verdict"], refused["reason"]) == ("rejected", "regression")


def test_a_test_that_cannot_run_is_no_pass(upper, skill, monkeypatch):
    monkeypatch.setattr("upper.evaluate.script_tests.can_confine", lambda: False)
    write_files(skill, {"tests/test_empty.py": "# upper: confined: true\n" + faulty.code_of(faulty.EMPTY_BODY)})
    (outcome,) = upper("fix", skill, "--json").json["skills"]
    assert (outcome["status"], outcome["blockers"][0]["cause"]) == ("blocked", "environment")


def test_a_test_that_this_machine_skips_does_not_hold_up_the_rest(upper, skill, model_server):
    code = faulty.code_of(faulty.EMPTY_BODY) + "    @unittest.skip('no PowerShell')\n    def test_twin(self): ...\n"
    faulty.script_models(model_server, [faulty.empty_test(code=code)], [EMPTY])
    assert states(fix(upper, skill, "--problem", "an empty invoice crashes")) == ["fixed"]


def test_a_reproduction_is_not_shown_as_a_wrong_eval():
    new_test = Attempt(number=1, purpose="reproduce", cause="eval", summary="Test", verdict="accepted", reason="gain")
    correction = new_test.model_copy(update={"purpose": "repair"})
    assert "Cause" not in "".join(map(str, proposal_lines(new_test)))
    assert "Cause: eval" in "".join(map(str, proposal_lines(correction)))


def test_a_fix_sent_with_its_test_is_told_the_order_and_nothing_passes(upper, skill):
    draft = Path(upper("draft", skill, "--json").json["path"])
    write_files(draft, {"tests/test_empty.py": faulty.code_of(faulty.EMPTY_BODY)})
    replace_in(draft / "scripts/total.py", *faulty.EMPTY_FIX)
    assert "send the test alone" in upper("try", skill, "--from", draft, "--json").json["detail"]
    assert "passed" not in upper("status", skill).out


def test_a_failing_test_alone_is_not_offered_as_a_repair(upper, skill):
    draft = Path(upper("draft", skill, "--json").json["path"])
    write_files(draft, {"tests/test_empty.py": faulty.code_of(faulty.EMPTY_BODY)})
    assert upper("try", skill, "--from", draft, "--problem", "an empty invoice crashes").code == 0
    assert "upper apply" not in upper("status", skill).out
    assert "tests/test_empty.py still fails" in upper("apply", skill).out
    assert "applied or discarded already" in upper("apply", skill).err


def test_a_complaint_or_the_folders_own_name_is_no_path(upper, skill, monkeypatch):
    assert "--problem" in upper("fix", skill, "it gives the wrong total").err
    monkeypatch.chdir(skill)
    assert "leave its name out" in upper("status", skill.name).err


def test_the_fixer_is_sent_a_long_file_at_fault(upper, skill, model_server):
    script = skill / "scripts/total.py"
    script.write_text(script.read_text() + "# A remark.\n" * 4000 + "# The last remark.\n")
    faulty.script_models(model_server, [faulty.separator_test()], [SEPARATOR])
    assert states(fix(upper, skill, *PROBLEM)) == ["fixed"]
    assert "# The last remark." in fixer_requests(model_server)[0].text
