"""How a skill writes its script tests, so that a new one looks and runs like the rest."""

import posixpath
import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from upper.evaluate.script_test_files import Runner, is_script_test, is_test_path, mark_of, npm_test_command, runner_of
from upper.skill.snapshot import Snapshot

Framework = Literal["unittest", "pytest", "node:test", "bats", "shell"]
_NAMES: dict[Framework, str] = {
    "unittest": "test_{}.py",
    "pytest": "test_{}.py",
    "node:test": "{}.test.js",
    "bats": "{}.bats",
    "shell": "test_{}.sh",
}
_FRAMEWORKS: dict[Runner, Framework] = {"node": "node:test", "bats": "bats", "shell": "shell"}


@dataclass(frozen=True)
class ScriptTestStyle:
    framework: Framework = "unittest"
    """The default needs nothing installed, and pytest runs it too."""
    folder: str = "tests"
    example: str | None = None
    """The path of one of the author's own tests."""

    @property
    def pattern(self) -> str:
        """Where a new test goes, with NAME for its own part."""
        name = _NAMES[self.framework].format("NAME")
        if self.framework == "node:test" and self.example:
            name = name.removesuffix(".js") + posixpath.splitext(self.example)[1]
        return posixpath.join(self.folder, name)

    @property
    def fixtures(self) -> str:
        """Beside the tests, unless those lie among the scripts, where an input would count as part of the skill."""
        beside = posixpath.join(self.folder, "fixtures")
        return beside if is_test_path(f"{beside}/input") else "tests/fixtures"


def style_of(files: Snapshot) -> ScriptTestStyle:
    """That of most of the author's tests."""
    styles = []
    for path in files:
        framework = _framework_of(path, files)
        if framework:
            styles.append(ScriptTestStyle(framework, posixpath.dirname(path), path))
    if not styles:
        return ScriptTestStyle()
    commonest = Counter(style.framework for style in styles).most_common(1)[0][0]
    alike = [style for style in styles if style.framework == commonest]
    return min(alike, key=lambda style: len(files[str(style.example)].data))


def _framework_of(path: str, files: Snapshot) -> Framework | None:
    runner = runner_of(path)
    text = files.text(path) or ""
    if runner is None or mark_of(text) or not is_script_test(path, files):
        return None
    if runner == "python":
        if "TestCase" in text:
            return "unittest"
        return "pytest" if re.search(r"def test", text) else None
    if runner == "node" and "--test" not in (npm_test_command(files) or "--test"):
        return None  # Jest and its kin cannot be run on one file without their own setup.
    return _FRAMEWORKS[runner]
