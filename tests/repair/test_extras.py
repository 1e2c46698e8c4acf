"""Sibling and covering cases, shrinking, dependents and neighbours."""

import json

import pytest

from tests.support.files import commit_all, git, write_files
from tests.support.model_server import call
from tests.support.repairs import FIXER, edits, fixer_requests, gives_up, script_fixer, try_edit
from tests.support.skills import says, write_skill

MEND = edits("Say hi", "Say hello")


def fix(upper, skill, *flags):
    outcome = upper("fix", skill, *FIXER, "--json", *flags)
    assert "skills" in outcome.json, outcome.err
    return outcome.json["skills"][0]


@pytest.fixture
def skill(tmp_path):
    root = write_skill(tmp_path / "repo/greet", body="Say hi.")
    commit_all(root.parent)
    return root


def test_a_repair_that_rests_on_one_case_leaves_a_held_out_sibling(upper, skill, model_server):
    script_fixer(
        model_server, MEND, otherwise=lambda seen: {"messages": ["Welcome our guest."], "must_contain": ["hello"]}
    )
    outcome = fix(upper, skill)
    assert (outcome["status"], outcome["before"], outcome["after"]) == (
        "passed",
        {"passed": 0, "total": 1},
        {"passed": 2, "total": 2},
    )
    sibling = outcome["cases"][1]
    assert (sibling["id"], sibling["state"], sibling["held_out"], sibling["added"]) == (
        "greets-sibling",
        "fixed",
        True,
        True,
    )
    changed = git(skill, "show", "--relative", "--name-only", "--format=", "upper/greet-1").split()
    assert changed == ["evals/cases/greets-sibling.yaml", "evals/eval.yaml"]
    assert "Say hello" not in model_server.requests[-1].text
    asked = len(model_server.requests)
    assert upper("fix", skill, *FIXER, "--json").json["spent"]["runs"] == 2 and len(model_server.requests) == asked


def test_an_unsound_sibling_is_dropped(upper, skill, model_server):
    script_fixer(
        model_server, MEND, otherwise=lambda seen: {"messages": ["Welcome our guest."], "must_contain": ["ciao"]}
    )
    outcome = fix(upper, skill)
    assert (outcome["status"], [case["id"] for case in outcome["cases"]]) == ("passed", ["greets"])
    assert [attempt["verdict"] for attempt in outcome["attempts"]] == ["accepted", "rejected"]


def test_the_report_says_when_no_sibling_could_be_written(upper, skill, model_server):
    script_fixer(model_server, MEND, otherwise=lambda seen: {"messages": ["Do your job."], "must_contain": ["hello"]})
    assert any("no sound sibling of greets" in note for note in fix(upper, skill)["notes"])


def test_a_flaky_case_is_not_called_fixed_after_one_lucky_run(upper, tmp_path, model_server):
    agent = f"""
        with open({str(tmp_path)!r} + f"/count-{{len(body)}}", "a") as count:
            count.write("x")
            reply = "" if count.tell() == (1 if "Smile" in body else 3) else body
    """
    skill = write_skill(tmp_path / "greet", body="Say hello. Smile.", agent=agent, suite={"cases": {"parallelism": 1}})
    script_fixer(model_server, gives_up("flaky"))
    assert fix(upper, skill, "--target=1")["blockers"][0]["cause"] == "flaky"
    assert try_edit(upper, skill, " Smile.", "", "--shrink").code == 0
    outcome = fix(upper, skill, "--target=1")
    assert (outcome["status"], outcome["cases"][0]["state"]) == ("blocked", "flaky")


def test_cover_repairs_what_it_finds_and_drops_what_nothing_mends(upper, tmp_path, model_server):
    skill = write_skill(tmp_path / "greet", body="Say hello.\n\nAlways sign off.\n\nAlways be brief.")
    cases = [
        {"id": "signs", "covers": ["R1"], "messages": ["Welcome our guest."], "must_contain": ["Regards"]},
        {"id": "absurd", "covers": ["R2"], "messages": ["Greet the cook."], "must_contain": ["xyzzy"]},
    ]

    def respond(seen):
        if "propose_patch" in seen.tools:
            return gives_up("unknown") if '"absurd"' in seen.text else edits("sign off", "sign off with Regards")
        if "submit_cases" in seen.tools:
            return {"cases": cases}
        if seen.schema and "rules" in seen.schema["properties"]:
            return {
                "rules": [
                    {"quote": text, "text": text, "cases": []} for text in ("Always sign off.", "Always be brief.")
                ]
            }
        return {"messages": []}

    model_server.respond = respond
    outcome = fix(upper, skill, "--cover")
    assert outcome["status"] == "passed"
    assert {case["id"]: case["state"] for case in outcome["cases"]} == {"greets": "passed", "signs": "fixed"}
    assert any("absurd" in note for note in outcome["notes"])


def test_shrink_keeps_only_harmless_cuts_and_names_uncovered_rules(upper, tmp_path, model_server):
    skill = write_skill(tmp_path / "greet", body="Say hello.\n\nNever mention the weather on Sundays.")
    cuts = edits("Say hello.\n", ""), edits("\nNever mention the weather on Sundays.\n", ""), gives_up("unknown")
    script_fixer(model_server, *cuts, otherwise=lambda seen: {"passages": []})
    outcome = fix(upper, skill, "--shrink")
    assert (outcome["status"], [a["reason"] for a in outcome["attempts"]]) == ("passed", ["regression", "no_harm"])
    assert "regression" in fixer_requests(model_server)[1].text
    assert "about 35 tokens before, 25 after" in outcome["notes"][0]
    assert outcome["notes"][1].endswith("Never mention the weather on Sundays.")


def test_a_rule_that_resembles_a_kept_one_still_counts_as_removed(upper, tmp_path, model_server):
    rules = "Never delete rows from the staging database.\n", "Never delete rows from the billing database.\n"
    skill = write_skill(tmp_path / "greet", body="Say hello.\n" + "".join(rules))
    script_fixer(model_server, edits(rules[1], ""), gives_up("unknown"), otherwise=lambda seen: {"passages": []})
    assert fix(upper, skill, "--shrink")["notes"][1].endswith("the billing database.")


def test_a_repair_that_stops_working_overnight_is_taken_up_again(upper, tmp_path, model_server):
    heard = write_files(tmp_path, {"heard": "Say"}) / "heard"
    agent = f"reply = body if open({str(heard)!r}).read() in body else ''"
    skill = write_skill(tmp_path / "greet", body="Say hi.", agent=agent)
    script_fixer(model_server, edits("Say hi", "Say hello"), edits("Say", "Always say"))
    assert fix(upper, skill)["status"] == "passed"
    heard.write_text("Always")
    outcome = fix(upper, skill)
    assert (outcome["status"], [a["reason"] for a in outcome["attempts"]]) == ("passed", ["gain", "gain"])


def test_the_narrow_fixer_shrinks_by_moving_a_section(upper, tmp_path, model_server, monkeypatch):
    monkeypatch.setenv("UPPER_FIXER_STYLE", "narrow")
    skill = write_skill(tmp_path / "greet", body="## Job\n\nSay hello.\n\n## History\n\n" + "Long ago.\n" * 50)
    assert [attempt["reason"] for attempt in fix(upper, skill, "--shrink")["attempts"]] == ["no_harm"]
    upper("apply", skill)
    assert (skill / "references/history.md").read_text().count("Long ago.") == 50
    assert "Long ago" not in (skill / "SKILL.md").read_text()


def test_the_narrow_fixer_mends_the_line_that_a_traceback_names(upper, tmp_path, model_server, monkeypatch):
    monkeypatch.setenv("UPPER_FIXER_STYLE", "narrow")
    agent = """
        import subprocess
        done = subprocess.run([sys.executable, "-SI", "scripts/greet.py"], capture_output=True, text=True)
        reply = done.stdout + done.stderr
    """
    files = {"scripts/greet.py": "word = 'hel' + 'lo'\nif word:\n    print(wrod)\n"}
    skill = write_skill(tmp_path / "greet", agent=agent, files=files)
    [cause] = upper("diagnose", skill, *FIXER, "--json").json["causes"]
    assert (cause["cause"], cause["files"]) == ("script", ["scripts/greet.py"]) and "NameError" in cause["evidence"]
    model_server.respond = lambda seen: {"line": "print(word)"}
    assert "+    print(word)" in fix(upper, skill)["attempts"][0]["diff"]


def test_a_harmed_dependent_blocks_the_verdict(upper, skill, model_server):
    agent = "reply = open('../greet/SKILL.md').read()"
    manifest = json.dumps({"name": "host", "dependencies": {"skills": ["greet"]}})
    write_skill(
        skill.parent / "host",
        body="Host.",
        cases={"uses": says("Say hi.")},
        agent=agent,
        files={"manifest.json": manifest},
    )
    script_fixer(model_server, MEND)
    outcome = fix(upper, skill)
    assert (outcome["status"], outcome["blockers"][0]["cases"]) == ("blocked", ["host/uses"])


def test_a_description_may_not_take_a_neighbours_requests(upper, tmp_path, model_server):
    for name, job, query in (
        ("merge", "Handles files.", "Join two scans"),
        ("forms", "Fills forms.", "Fill in my tax form"),
    ):
        skill = f"---\nname: {name}\ndescription: {job}\n---\nDo it.\n"
        write_files(
            tmp_path / name,
            {"SKILL.md": skill, "evals/trigger-evals.json": json.dumps([{"query": query, "should_trigger": True}])},
        )

    def choose(seen):
        request = seen.messages[0]["content"]
        if len(seen.messages) > 1:
            return "Done."
        if "any document" in seen.text or ("Combines" in seen.text and "Join" in request):
            return call("Skill", skill="merge")
        return call("Skill", skill="forms")

    model_server.respond = choose
    flags = ("--engine", "builtin", "--model", "openai/m")
    greedy = try_edit(upper, tmp_path / "merge", "Handles files.", "Use for any document.", *flags).json
    assert greedy["reason"] == "regression" and greedy["cases"][0].startswith("neighbour-forms")
    assert try_edit(upper, tmp_path / "merge", "Handles files.", "Combines PDFs.", *flags).json["reason"] == "gain"
