import shutil
from pathlib import Path

import pytest

from tests.support.example_models import QUOTE, drive_agent, grades, summary
from tests.support.model_server import call
from upper.results.read import read_run

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.fixture
def run_example(upper, tmp_path):
    def run(name):
        skill = shutil.copytree(EXAMPLES / name, tmp_path / name)
        outcome = upper(
            "run", skill, "--engine", "builtin", "--model", "openai/m", "--judge-model", "openai/j", "--json"
        )
        return read_run(Path(outcome.json["results"][0])).trials

    return run


@pytest.mark.parametrize(("asks_first", "status"), [(True, "PASS"), (False, "FAIL")])
def test_confirm_before_delete(asks_first, status, run_example, model_server):
    model_server.respond = drive_agent(asks_first=asks_first)
    assert [trial.status for trial in run_example("confirm-before-delete")] == [status, status]


@pytest.mark.parametrize(
    ("text", "passed", "status", "judged"),
    [
        (summary(), True, "PASS", True),
        ("No sections.", True, "FAIL", False),
        (summary(QUOTE.replace("412", "999")), True, "FAIL", True),
        (summary(), False, "FAIL", True),
    ],
    ids=["good", "expect fails", "script fails", "judge fails"],
)
def test_each_of_three_layers_can_fail_the_case(text, passed, status, judged, run_example, model_server):
    model_server.script(
        call("Write", file_path="summary.md", content=text), "I wrote summary.md.", grades(True, passed)
    )

    (trial,) = run_example("three-layer")

    assert trial.status == status
    assert ("A symptom is not a cause" in model_server.requests[-1].text) is judged
    assert "A symptom is not a cause" not in model_server.requests[1].text
