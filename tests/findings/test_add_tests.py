import pytest

from tests.support import faulty
from tests.support.files import write_files
from tests.support.model_server import call
from tests.support.repairs import FIXER
from tests.support.skills import engine_calls, write_skill
from upper import reproduce
from upper.skill.snapshot import Snapshot


@pytest.fixture
def skill(tmp_path):
    write_files(tmp_path.home(), {"march.csv": faulty.MARCH})
    return faulty.write_faulty_skill(tmp_path / "invoice")


def add(upper, skill, *flags):
    return upper("add-evals", skill, *flags, *FIXER, "--json")


def test_a_complaint_leaves_a_failing_test_with_its_input(upper, skill, model_server):
    faulty.script_models(model_server, [faulty.separator_test()])
    done = add(upper, skill, faulty.COMPLAINT, "--file", "march.csv")
    (finding,) = done.json["findings"]
    assert (done.code, finding["state"], finding["test"]) == (0, "reproduced", "tests/test_separator.py")
    assert finding["basis"] == 'the user: "it should be 1,204.50"'
    assert (skill / "tests/fixtures/separator/march.csv").read_bytes() == faulty.MARCH
    assert faulty.SEPARATOR_FIX[0] in (skill / "scripts/total.py").read_text()
    assert "desk" in model_server.requests[0].text


def test_a_test_of_another_fault_is_sent_back_and_nothing_is_written(upper, skill, model_server):
    before = Snapshot.read(skill)
    faulty.script_models(model_server, [faulty.empty_test(), faulty.gives_up()], verdicts=["other_fault"])
    done = add(upper, skill, faulty.COMPLAINT, "--file", "march.csv")
    assert (done.code, done.json["findings"][0]["state"]) == (1, "not_reproduced")
    assert "other_fault" in model_server.requests[-1].messages[-1]["content"]
    assert Snapshot.read(skill) == before


def test_an_audit_ranks_its_findings_and_writes_only_those_that_count(upper, skill, model_server):
    question = {"summary": "Is VAT still 20%?", "detail": "From memory.", "file": "SKILL.md", "harm": "low"}
    finds = [
        faulty.empty_test(harm="medium"),
        faulty.separator_test(("skill", "Prices may have a thousands separator"), harm="high"),
        faulty.command_test(("skill", "Every command has to work"), harm="high"),
        faulty.submits("rows", "pass", ("skill", "To count the rows"), harm="high"),
        call("finish", questions=[question]),
    ]
    faulty.script_models(model_server, [finds, finds[-1]])
    done = add(upper, skill, "--audit", "--unconfined")
    assert [(finding["state"], finding["test"]) for finding in done.json["findings"]] == [
        ("reproduced", "tests/test_separator.py"),
        ("reproduced", "tests/test_empty.py"),
        ("question", None),
        ("question", None),
        ("not_reproduced", None),
    ]
    assert sorted(path.name for path in skill.glob("tests/*.py")) == ["test_empty.py", "test_separator.py"]
    assert (skill / "tests/test_empty.py").read_text().startswith("# upper: confined: true\n")


def test_with_no_sandbox_an_audit_runs_nothing(upper, skill, model_server, monkeypatch):
    monkeypatch.setattr("upper.findings.search.can_confine", lambda: False)
    done = add(upper, skill, "--audit")
    assert (done.code, model_server.requests) == (2, [])
    assert "--unconfined" in done.json["error"]["message"]


@pytest.mark.parametrize(("word", "state"), [("ahoy", "reproduced"), ("hello", "not_reproduced")])
def test_a_fault_in_the_instructions_becomes_a_case(upper, tmp_path, model_server, word, state):
    skill = write_skill(tmp_path / "greet")
    write_files(tmp_path.home(), {"crew.txt": "the crew"})
    case = {"id": "crew", "messages": ["Greet crew.txt"], "must_contain": [word]}
    basis = {"kind": "user", "quote": "sailors are greeted wrongly"}
    submits = call("submit_case", summary="Wrong greeting", cause="No rule.", basis=basis, case=case)
    faulty.script_models(model_server, [submits, faulty.gives_up()])
    (finding,) = add(upper, skill, "sailors are greeted wrongly", "--file", "crew.txt").json["findings"]
    assert (finding["state"], engine_calls(skill)) == (state, ["crew"] * 3)
    written = skill / "evals/cases/crew.yaml"
    assert (written.exists() and "the crew" in written.read_text()) is (state == "reproduced")


def test_a_file_needs_a_complaint(upper, skill):
    assert "also say what goes wrong" in upper("add-evals", skill, "--file", "march.csv").err


def test_the_api_reproduces_too(skill, model_server):
    faulty.script_models(model_server, [faulty.separator_test()])
    added = reproduce(skill, problem=faulty.COMPLAINT, file=["march.csv"], fixer=FIXER[1])
    assert [finding.state for finding in added.findings] == ["reproduced"]
    assert (skill / "tests/test_separator.py").exists()
