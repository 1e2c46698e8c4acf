"""Convert an evals.json into a skill-up suite."""

import os
from pathlib import Path

from upper.skill.outside_suites import skills_tested_by, suite_base
from upper.skill.search import nearest_skill
from upper.skill.snapshot import File, Snapshot
from upper.suite.load import load_suite, suite_hidden_by
from upper.suite.model import Case
from upper.suite.write_case import NewFiles
from upper.suite.write_suite import case_file_text, main_file_text
from upper.system.errors import Problem, UpperError
from upper.system.files import write_atomic


def _skill_of(file: Path) -> Path:
    """A suite with no skill can be converted too."""
    tested = [] if nearest_skill(file.parent) else skills_tested_by(file)
    return tested[0] if tested else suite_base(file.parent)


def import_suite(file: Path, output: Path | None = None) -> tuple[list[Path], list[Case], list[Problem]]:
    """The files written, with eval.yaml last, the cases and the warnings. Nothing is overwritten or hidden."""
    if file.suffix.lower() != ".json" or not file.is_file():
        raise UpperError("name the evals.json to convert" if file.exists() else "no such file", file)
    file = file.parent.resolve() / file.name
    root = _skill_of(file)
    suite = load_suite(root, file)
    problems = [problem for problem in suite.problems if problem.file == str(file)]
    if errors := [problem for problem in problems if problem.severity == "error"]:
        raise errors[0].as_error()
    folder = output.resolve() if output else root / "evals" if file.parent == root else file.parent
    base = suite_base(folder)
    cases = [case for case in suite.cases if case.file == suite.file]
    new = NewFiles(Snapshot(), os.path.relpath(folder, base))
    paths = [new.text(f"cases/{case.id}", ".yaml", case_file_text(case, new)) for case in cases]
    files = {base / path: added for path, added in new.added.items()}
    files[folder / "eval.yaml"] = File(main_file_text(paths, os.path.relpath(root, base)).encode())
    for path in (folder / "eval.yaml", folder / "eval.yml", *files):
        if os.path.lexists(path):
            raise UpperError("this file exists, so nothing was written; name another folder with --output", path)
    if (hidden := suite_hidden_by(root, folder / "eval.yaml")) and hidden != file:
        advice = "import this file instead, or " if hidden.suffix == ".json" else ""
        message = "the new eval.yaml would hide this suite, so nothing was written"
        raise UpperError(f"{message}; {advice}name another folder with --output", hidden)
    _write_all(files)
    return list(files), cases, problems


def _write_all(files: dict[Path, File]) -> None:
    try:
        for path, file in files.items():
            write_atomic(path, file.data, 0o755 if file.executable else None)
    except BaseException:
        # Half a suite would block the next import.
        for path in filter(os.path.isfile, files):
            path.unlink()
        raise
