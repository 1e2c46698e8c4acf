import json

import pytest

from tests.support.files import write_files
from upper.suite.load import load_suite

SKILL = "---\nname: demo\ndescription: Greets.\n---\nRun scripts/greet.sh.\n"


@pytest.fixture
def root(tmp_path):
    return write_files(tmp_path / "我的 skill", {"SKILL.md": SKILL})


@pytest.fixture
def load_yaml(root):
    """A suite of one case. `main` starts on line 3 of eval.yaml, within `cases`."""

    def load(case="input: {prompt: Hi}\nexpect: {must_contain: [a]}", main="", files=None):
        main = f"cases:\n  files: [evals/cases/one.yaml]\n{main}"
        write_files(root, {"evals/eval.yaml": main, "evals/cases/one.yaml": case, **(files or {})})
        return load_suite(root)

    return load


@pytest.fixture
def load_json(root):
    def load(value, files=None, path="evals/evals.json"):
        write_files(root, {path: json.dumps(value, indent=2), **(files or {})})
        return load_suite(root)

    return load
