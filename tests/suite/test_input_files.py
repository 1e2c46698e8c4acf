"""An input lies where the prompt says, or the agent is told where it is."""

import json

import pytest

from tests.support.files import write_files
from upper.suite.load import load_suite

STORED = "evals/files/sales.csv"


@pytest.mark.parametrize(
    ("prompt", "place", "told"),
    [
        ("My figures are in data/sales.csv. Chart them.", "data/sales.csv", False),
        ("Chart `./in/2025/sales.csv`", "in/2025/sales.csv", False),
        ("请分析data/sales.csv的数据", "data/sales.csv", False),
        (f"Chart {STORED}", STORED, False),
        ("There is a file in my downloads called sales.csv.", "sales.csv", True),
        ("Chart ~/Downloads/sales.csv", "sales.csv", True),
        ("Chart /srv/data/sales.csv", "sales.csv", True),
        ("Chart ../../sales.csv", "sales.csv", True),
        ("Chart my figures.", STORED, True),
    ],
)
def test_where_an_input_goes(prompt, place, told, tmp_path):
    entry = {"id": 1, "prompt": prompt, "expected_output": "A chart.", "files": [STORED]}
    files = {"SKILL.md": "---\nname: s\ndescription: d\n---\n", STORED: "a,b\n"}
    write_files(tmp_path, files | {"evals/evals.json": json.dumps({"evals": [entry]})})

    (case,) = load_suite(tmp_path, None).cases

    assert case.context.files == dict.fromkeys((STORED, place), b"a,b\n")
    assert case.prompt == (f"{prompt}\n\nInput files: ./{place}" if told else prompt)
