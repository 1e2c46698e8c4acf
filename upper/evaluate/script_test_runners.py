"""Start the runner that each script test needs, in a copy of the skill."""

import ast
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from upper.evaluate.confinement import confined_variables, package_folders
from upper.evaluate.faults import Deadline, TrialFault
from upper.evaluate.grading.text_checks import check
from upper.evaluate.requirements import python_on, with_requirements
from upper.evaluate.script_test_files import TEST_FOLDERS, Runner, mark_of, runner_of
from upper.evaluate.script_test_output import junit_checks, tap_checks, unittest_checks
from upper.evaluate.subject import Subject
from upper.evaluate.trial.variables import inherited_variables
from upper.results.trial import Check
from upper.system.process import Finished, run_process
from upper.system.sandbox import confine, run_confined
from upper.system.secrets import redact, without_secrets
from upper.system.text import clip

_NO_TESTS_COLLECTED = 5
_DECLARATIONS = (
    ast.Import,
    ast.ImportFrom,
    ast.FunctionDef,
    ast.AsyncFunctionDef,
    ast.ClassDef,
    ast.Assign,
    ast.AnnAssign,
)


@dataclass
class Runners:
    subject: Subject
    root: Path
    """The copy of the skill."""
    deadline: Deadline
    sandbox: bool = False
    """Keep the tests from writing outside the copy."""
    confined: bool = False
    """Also give them a throw-away home folder and no network."""
    trusted: bool = False
    """Confined tests get all of requirements.txt, as the skill is not under audit."""

    def run(self, paths: Sequence[str], *, npm: bool = False) -> list[Check]:
        """Run these test files. With `npm`, the skill's `npm test` stands for those of Node."""

        def needing(runner: Runner) -> list[str]:
            return [path for path in paths if runner_of(path) == runner]

        checks = self._python(needing("python"))
        if npm:
            checks += self._checked("npm test", ["npm", "test", "--silent"], tap_checks)
        else:
            for path in needing("node"):
                checks += self._checked(path, ["node", "--test", "--test-reporter=tap", f"./{path}"], tap_checks)
        for path in needing("bats"):
            checks += self._checked(path, ["bats", "--tap", f"./{path}"], tap_checks)
        for path in needing("shell"):
            checks += self._checked(path, ["bash", f"./{path}"], tap_checks)
        return checks

    def _python(self, paths: Sequence[str]) -> list[Check]:
        collected = {}
        plain = []
        for path in paths:
            text = self.subject.installed.text(path) or ""
            if re.search(r"def test|TestCase", text):
                collected[path] = text
            elif _is_plain_test(path, text):
                plain.append(path)
        checks = self._collected(collected) if collected else []
        for path in plain:
            checks += _with_overall(path, self._start(["python3", f"./{path}"], imports_root=True), [])
        return checks

    def _collected(self, texts: dict[str, str]) -> list[Check]:
        all_unittest = all("TestCase" in text and "pytest" not in text for text in texts.values())
        # The author's own tests may count on a conftest.py, and pytest starts too slowly to use without need.
        if all_unittest and all(map(mark_of, texts.values())):
            return self._unittest(list(texts))
        probe = self._start(["python3", "-c", "import importlib.util as u; u.find_spec('pytest').name"])
        if probe.exit_code == 0:
            return self._pytest(list(texts), ())
        if all_unittest:
            return self._unittest(list(texts))
        return self._pytest(list(texts), ("pytest",))

    def _unittest(self, paths: Sequence[str]) -> list[Check]:
        checks = []
        for path in map(PurePosixPath, paths):
            argv = ["python3", "-m", "unittest", "discover", "-v", "-b", "-s", str(path.parent), "-p", path.name]
            checks += self._checked(str(path), argv, unittest_checks)
        return checks

    def _pytest(self, paths: Sequence[str], extra: Sequence[str]) -> list[Check]:
        report = self.root.parent / ".junit.xml"
        flags = ["-q", "--tb=short", "--continue-on-collection-errors", "--rootdir=.", f"--junitxml={report}"]
        done = self._start(["python3", "-m", "pytest", *flags, *(f"./{path}" for path in paths)], extra)
        if done.exit_code == _NO_TESTS_COLLECTED:
            return []
        return _with_overall(paths[0] if self.confined and len(paths) == 1 else "pytest", done, junit_checks(report))

    def _checked(self, name: str, argv: Sequence[str], read: Callable[[str, Finished], list[Check]]) -> list[Check]:
        done = self._start(argv)
        return _with_overall(name, done, read(name, done))

    def _start(self, argv: Sequence[str], extra: Sequence[str] = (), *, imports_root: bool = False) -> Finished:
        env = self._variables(extra)
        if imports_root:
            # As under `python3 -m pytest`, so that `from scripts import x` works.
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(self.root), env.get("PYTHONPATH")]))
        program = python_on(env) if argv[0] == "python3" else shutil.which(argv[0], path=env.get("PATH"))
        if not program:
            raise TrialFault("missing", f"the skill's tests need `{argv[0]}` on PATH")
        command = [program, *argv[1:]]
        writable, readable, hidden = [self.root.parent], package_folders(env), [self.subject.home]
        if Path(program).is_relative_to(tempfile.gettempdir()):
            readable.append(Path(program).parent)  # The sandbox has a temporary folder of its own.
        if self.confined:
            done = run_confined(
                command,
                cwd=self.root,
                timeout=self.deadline.left(),
                writable=writable,
                readable=readable,
                hidden=hidden,
                env=env,
                or_unconfined=True,
            )
            if done.exit_code and done.stderr.startswith("bwrap: "):
                raise TrialFault("setup", f"the sandbox could not start the tests: {clip(done.stderr.strip(), 500)}")
            return done
        if self.sandbox:
            command = confine(command, writable=writable, readable=readable, hidden=hidden)
        return run_process(command, cwd=self.root, env=env, timeout=self.deadline.left())

    def _variables(self, extra: Sequence[str]) -> dict[str, str]:
        skills = [self.subject.installed, *self.subject.needed.values()]
        if self.confined:
            return confined_variables(skills, extra, trusted=self.trusted)
        return with_requirements(without_secrets(inherited_variables()), skills, extra) | {"PWD": str(self.root)}


def _is_plain_test(path: str, text: str) -> bool:
    """One that checks as it runs. A helper only declares, and a script that is called test_connection.py is no test."""
    if TEST_FOLDERS.isdisjoint(path.split("/")[:-1]):
        return False
    try:
        module = ast.parse(text)
    except (SyntaxError, RecursionError):
        return True
    statements = module.body if ast.get_docstring(module) is None else module.body[1:]
    return not all(isinstance(statement, _DECLARATIONS) for statement in statements)


def _with_overall(name: str, done: Finished, checks: list[Check]) -> list[Check]:
    """A runner may fail without naming a test, and then this is the check that shows it."""
    passed = not (done.exit_code or done.timed_out)
    ending = "timed out" if done.timed_out else f"exited with code {done.exit_code}"
    explained = passed or any(item.passed is False for item in checks)
    output = "" if explained else "\n" + clip(redact(done.stdout + done.stderr).strip(), 3000)
    return [*checks, check(f"{name} passes", passed, f"It {ending}.{output}")]
