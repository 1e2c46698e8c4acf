import gc
import json
import os
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.programs import BASIC_PROGRAMS, link_programs
from upper.cli.app import invoke

pytest_plugins = ["tests.support.model_server"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

gc.set_threshold(50_000)  # As the `upper` program has it.

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ("git", "node", "bwrap", "rg", "chromium")


def pytest_addoption(parser):
    parser.addoption("--bare", action="store_true", help="put the optional programs out of reach")


def pytest_configure(config):
    """Before the tests are collected, since their skip conditions look at PATH."""
    if config.getoption("--bare"):
        folder = link_programs(Path(tempfile.mkdtemp(prefix="bare-")), BASIC_PROGRAMS)
        config.add_cleanup(lambda: shutil.rmtree(folder))
        os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), str(folder)])


@pytest.fixture(scope="session")
def tools_path(tmp_path_factory, pytestconfig):
    """A PATH of this Python, the system's folders and a few tools, without any agent CLI of the developer's."""
    if pytestconfig.getoption("--bare"):
        return os.environ["PATH"]
    folder = link_programs(tmp_path_factory.mktemp("bin"), TOOLS)
    return os.pathsep.join([str(Path(sys.executable).parent), str(folder), "/usr/bin", "/bin"])


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path_factory, tools_path):
    """No test sees the developer's keys, logins or Git identity."""
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    for name, value in {"HOME": home, "PATH": tools_path, "LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": 1}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("COLUMNS", "160")
    monkeypatch.chdir(home)
    monkeypatch.setattr("upper.system.secrets._remembered", set())


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def upper(capsys):
    """Run the command line in this process: `upper("run", skill, "--json").json`."""

    def run(*arguments):
        capsys.readouterr()
        code = invoke([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.fixture
def corpus():
    """Real users' files, which are not part of the project."""
    folder = ROOT.parent / "shared" / "corpus"
    if not folder.is_dir():
        pytest.skip("no corpus beside the checkout")
    return folder
