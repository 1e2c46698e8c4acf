"""The eval writer at work with its tools, and what a sibling keeps of its original."""

import base64
import json

import pytest

from tests.support.authoring import BODY, RULES, ScriptedModel, draft
from tests.support.documents import png
from tests.support.files import write_files
from tests.support.model_server import call
from tests.support.skills import engine_calls, says, write_skill
from upper.author.draft import Draft
from upper.author.rehearsal import with_cases
from upper.author.sibling import write_sibling
from upper.author.workbench import Workbench
from upper.evaluate.subject import load_subject
from upper.results.trial import Check
from upper.suite.load import load_suite

HEAD = "---\nname: greet\ndescription: Greets people. Use when asked for a greeting.\n---\n"
SCRIPT = "import sys\ncard = open('card.txt').read()\nsys.exit(None if {!r} in card else f'The card says {{card}}')\n"


def scripted(word, **fields):
    return draft(must_contain=[], judge_script=SCRIPT.format(word), **fields)


def test_the_writer_makes_inputs_and_corrects_its_script_on_a_real_output(upper, model_server, tmp_path):
    agent = "open('card.txt', 'w').write(f'Ahoy {len(open(\"made.bin\", \"rb\").read())}')"
    root = write_skill(tmp_path / "greet", body=BODY, agent=agent, files={"assets/logo.png": png()})
    copies = [{"path": "in/logo.png", "source": "assets/logo.png"}, {"path": "made.bin", "source": "../work/m"}]
    model_server.script(
        RULES,
        call("run", command=r"printf '\377\000\001' > ../work/m; ls evals"),
        call("submit_cases", cases=[scripted("AHOY", copied_files=copies)]),
        call("submit_cases", cases=[scripted("Ahoy 3", copied_files=copies)]),
        call("submit_cases", cases=[]),
    )

    done = upper("add-evals", root, "--fixer", "openai/m", "--json")

    assert "No such file" in model_server.requests[2].messages[-1]["content"]
    assert "The card says Ahoy 3" in model_server.requests[3].messages[-1]["content"]
    assert [(case["id"], case["with_skill"]) for case in done.json["cases"]] == [("ahoy", "PASS")]
    assert len(engine_calls(root)) == 3, "two rehearsals, of which the last counts, and one run without the skill"
    assert (root / "evals/fixtures/ahoy/in/logo.png").read_bytes() == png()
    assert (root / "evals/fixtures/ahoy/made.bin").read_bytes() == b"\xff\x00\x01"
    assert b"Ahoy 3" in load_suite(root).cases[-1].judges[0].script.data


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"files": [{"path": "a.png", "content": "x"}]}, "cannot be given as text"),
        ({"files": [{"path": "a.b64", "content": base64.b64encode(png()).decode()}]}, "cannot be given as text"),
        ({"file_contains": [{"path": "a.xlsx", "content": "Total"}]}, "cannot see inside"),
        ({"copied_files": [{"path": "a.png", "source": "../work/a.png"}]}, "There is no"),
        ({"copied_files": [{"path": "a", "source": "../../etc/hostname"}]}, "outside the skill"),
        ({"copied_files": [{"path": "a", "source": ".env"}]}, "keys"),
        ({"copied_files": [{"path": "../a", "source": "SKILL.md"}]}, "must be relative"),
        ({"copied_files": [{"path": "a.png", "source": "SKILL.md"}]}, "not the kind of file"),
        ({"judge_script": "import no_such_library"}, "cannot run"),
        ({"judge_script": "print('fine')", "must_contain": []}, "did nothing"),
    ],
)
def test_what_the_workbench_refuses(tmp_path, fields, problem):
    bench = Workbench(load_subject(write_skill(tmp_path / "greet", files={".env": "A=1"})))
    assert problem in " ".join(bench.problems_of(Draft(**draft(**fields))))


def sibling_of(root, *replies, failed=()):
    subject = load_subject(root)
    model = ScriptedModel(*replies)
    sibling = write_sibling(model, subject, subject.suite.cases[0], failed)
    if sibling is None:
        return None, None, model
    files, extended = with_cases(subject, [sibling])
    assert not [problem for problem in extended.suite.problems if problem.severity == "error"]
    return extended.suite.cases[-1], files, model


@pytest.fixture
def judged_by_script(tmp_path):
    judge = {"type": "script", "script_path": "evals/checks/card.sh", "timeout_seconds": 9}
    cases = {"ana": {"input": {"prompt": "A card for Ana."}, "judge": judge}}
    return write_skill(tmp_path / "greet", cases=cases, files={"evals/checks/card.sh": "grep Ahoy card.txt"})


@pytest.mark.parametrize(
    ("fields", "path"),
    [({"same_judge_script": True}, "card.sh"), ({"judge_script": SCRIPT.format("Bo")}, "ana-sibling.py")],
)
def test_a_sibling_knows_what_failed_and_keeps_its_script_judge(judged_by_script, fields, path):
    failed = [Check(id="1", text="script: card.sh", passed=False, evidence="The card was blank.")]
    sibling, _, model = sibling_of(judged_by_script, draft(), draft(must_contain=[], **fields), failed=failed)
    assert "The card was blank." in model.prompts[0]
    assert "the original has a judge script" in model.prompts[1]
    assert [(judge.script.path, judge.timeout_seconds) for judge in sibling.judges] == [(f"evals/checks/{path}", 9)]


def test_a_sibling_leaves_out_the_input_that_it_replaces(tmp_path):
    files = {"may.csv": "1", "rates.csv": "2", "logo.txt": "3"}
    case = says("Ahoy", prompt="Add up may.csv under logo.txt.", context={"files": files})
    root = write_skill(tmp_path / "greet", cases={"may": case})
    sibling, _, _ = sibling_of(root, draft(message="Total june.csv.", files=[{"path": "june.csv", "content": "4"}]))
    assert set(sibling.context.files) == {"june.csv", "rates.csv", "logo.txt"}


def test_a_sibling_that_loses_its_script_judge_is_none(judged_by_script):
    assert sibling_of(judged_by_script, draft(), draft())[0] is None


def test_a_sibling_keeps_the_judges_settings_and_the_rules_that_hold_for_any_input(tmp_path):
    rules = [{"output_contains": {"all": ["Ana"]}}, {"tool_called": {"name": "Bash"}}]
    judges = [
        {"id": "words", "type": "rule_based", "success": rules},
        {"id": "tone", "type": "agent_judge", "model": "openai/j", "pass_threshold": 0.5, "criteria": ["Is warm"]},
    ]
    root = write_skill(tmp_path / "greet", cases={"ana": {"input": {"prompt": "Hi."}, "judges": judges}})
    sibling, _, _ = sibling_of(root, draft(criteria=["Is warm to the crew"]))
    words, tone = sibling.judges
    assert (words.id, words.success[0].all, words.success[1].name) == ("words", ["Ahoy"], "Bash")
    assert (tone.model, tone.pass_threshold, tone.criteria) == ("openai/j", 0.5, ["Is warm to the crew"])
    assert not sibling.expect.must_contain


@pytest.mark.parametrize(
    ("original", "fields", "written"),
    [
        (["Is warm"], {"must_contain": [], "criteria": ["Is kind"]}, ["Is kind"]),
        (
            [{"id": "a", "description": "Is warm"}],
            {"must_contain": [], "criteria": ["Is kind"]},
            [{"id": "check-1", "description": "Is kind"}],
        ),
        (["contains 'Ana'", "Is warm"], {"criteria": ["Is kind"]}, ["contains 'Ahoy'", "Is kind"]),
        ([{"type": "contains", "value": "Ana"}], {}, [{"type": "contains", "value": "Ahoy"}]),
    ],
)
def test_a_sibling_follows_the_style_of_an_evals_json(tmp_path, original, fields, written):
    entry = {"id": 1, "prompt": "Use a.png.", "files": ["evals/files/a.png"], "assertions": original}
    suite = {"evals/evals.json": json.dumps({"evals": [entry]}), "evals/files/a.png": png()}
    root = write_files(tmp_path / "greet", {"SKILL.md": HEAD, **suite})
    new_input = [{"path": "crew.txt", "content": "Bo"}]

    sibling, files, _ = sibling_of(root, draft(message="Greet crew.txt with a.png.", files=new_input, **fields))

    entry = json.loads(files.text("evals/evals.json"))["evals"][1]
    assert entry["assertions"] == written
    assert entry["files"] == ["evals/files/a.png", "evals/files/case-1-sibling/crew.txt"]
    assert not {"expect", "judge", "judges", "context", "tag", "title"} & set(entry)
    assert (sibling.context.files["a.png"], sibling.context.files["crew.txt"]) == (png(), b"Bo")
