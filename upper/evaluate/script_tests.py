"""Run the tests that a skill ships for its own scripts."""

import ast
import json
import os
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from upper.evaluate.faults import Deadline, TrialFault
from upper.evaluate.grading.text_checks import check
from upper.evaluate.masking import masked
from upper.evaluate.options import TrialOptions
from upper.evaluate.requirements import python_on, with_requirements
from upper.evaluate.script_test_output import junit_checks, tap_checks, unittest_checks
from upper.evaluate.subject import Subject
from upper.evaluate.trial.variables import inherited_variables
from upper.results.trial import Assertion, Check, Trial, check_id
from upper.skill.snapshot import Snapshot
from upper.system.files import inside, scratch_dir
from upper.system.process import Finished, run_process
from upper.system.sandbox import confine
from upper.system.secrets import redact, without_secrets
from upper.system.text import clip

CASE_ID = "script-tests"
TIMEOUT_SECONDS = 600
_PYTHON = re.compile(r"test_.*\.py|.*_test\.py")
_NODE = re.compile(r".*[._-](?:test|spec)\.[cm]?js|test[._-].*\.[cm]?js")
_SHELL = re.compile(r"test[_-].*\.sh|.*[._-]test\.sh")
_OTHERS = re.compile(r"conftest\.py|pytest\.ini|.*\.bats|.*\.(?:test|spec)\.[cm]?tsx?")
_FOLDERS = {"tests", "test", "__tests__"}
_NOT_THE_SKILLS = {"evals", "node_modules", "assets", "templates", "examples", "references", "fixtures"}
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


def is_script_test(path: str) -> bool:
    """A test, or a file that only tests use. A sample that the skill hands to the agent is neither."""
    *folders, name = path.split("/")
    if (folders and folders[0] in _NOT_THE_SKILLS) or "node_modules" in folders:
        return False
    return bool(_FOLDERS & set(folders)) or any(kind.fullmatch(name) for kind in (_PYTHON, _NODE, _SHELL, _OTHERS))


def run_script_tests(subject: Subject, options: TrialOptions) -> Trial | None:
    """None if the skill has none. They run on a copy, without the user's credentials."""
    files = subject.installed
    if not any(map(is_script_test, files)) and not _npm_test(files):
        return None
    trial = Trial(case_id=CASE_ID, title="The skill's own script tests", status="ERROR", engine=CASE_ID, attempts=0)
    trial.fingerprint = check_id(repr([files.digest, *(other.digest for other in subject.needed.values())]))
    deadline = Deadline(TIMEOUT_SECONDS)
    with scratch_dir() as scratch:
        subject.files.write(root := scratch / subject.home.name)
        for name, other in subject.needed.items():
            if inside(scratch, name):
                other.write(scratch / name)
        try:
            checks = _Tests(subject, root, options.sandbox, deadline).run()
        except TrialFault as error:
            trial.fault, trial.error = error.fault, str(error)
            return masked(trial)
    if not checks:
        return None
    for item in checks:
        item.evidence = item.evidence.replace(f"{root}/", "")
    graded = [item for item in checks if item.passed is not None]
    trial.checks, trial.began_work, trial.duration_ms = checks, True, deadline.elapsed_ms
    trial.assertions = [Assertion(text=item.text, passed=bool(item.passed), evidence=item.evidence) for item in graded]
    trial.status = "SKIP" if not graded else "FAIL" if trial.failed_checks else "PASS"
    return masked(trial)


def _npm_test(files: Snapshot) -> bool:
    try:
        command = json.loads(files.text("package.json") or "{}")["scripts"]["test"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return False
    return isinstance(command, str) and "no test specified" not in command


def _is_plain_test(path: str, text: str) -> bool:
    """One that checks as it runs. A helper only declares, and a script that is called test_connection.py is no test."""
    if _FOLDERS.isdisjoint(path.split("/")[:-1]):
        return False
    try:
        module = ast.parse(text)
    except (SyntaxError, RecursionError):
        return True
    statements = module.body if ast.get_docstring(module) is None else module.body[1:]
    return not all(isinstance(statement, _DECLARATIONS) for statement in statements)


@dataclass
class _Tests:
    subject: Subject
    root: Path
    sandbox: bool
    deadline: Deadline

    def run(self) -> list[Check]:
        checks = self._python(self._named(_PYTHON.fullmatch))
        if _npm_test(self.subject.installed):
            checks += self._checked("npm test", ["npm", "test", "--silent"], tap_checks)
        else:
            for path in self._named(_NODE.fullmatch):
                checks += self._checked(path, ["node", "--test", "--test-reporter=tap", f"./{path}"], tap_checks)
        for path in self._named(lambda name: name.endswith(".bats")):
            checks += self._checked(path, ["bats", "--tap", f"./{path}"], tap_checks)
        for path in self._named(_SHELL.fullmatch):
            checks += self._checked(path, ["bash", f"./{path}"], tap_checks)
        return checks

    def _named(self, matches: Callable[[str], object]) -> list[str]:
        tests = filter(is_script_test, self.subject.installed)
        return [path for path in tests if matches(PurePosixPath(path).name) and "/fixtures/" not in path]

    def _python(self, paths: Sequence[str]) -> list[Check]:
        texts = {path: self.subject.installed.text(path) or "" for path in paths}
        collected = {path: text for path, text in texts.items() if re.search(r"def test|TestCase", text)}
        checks = self._collected(collected)
        for path, text in texts.items():
            if path not in collected and _is_plain_test(path, text):
                checks += _with_overall(path, self._start(["python3", f"./{path}"], imports_root=True), [])
        return checks

    def _collected(self, texts: dict[str, str]) -> list[Check]:
        if not texts:
            return []
        has_pytest = (
            self._start(["python3", "-c", "import importlib.util as u; u.find_spec('pytest').name"]).exit_code == 0
        )
        if has_pytest or not all("TestCase" in text and "pytest" not in text for text in texts.values()):
            return self._pytest(list(texts), () if has_pytest else ("pytest",))
        checks = []
        for path in map(PurePosixPath, texts):
            argv = ["python3", "-m", "unittest", "discover", "-v", "-b", "-s", str(path.parent), "-p", path.name]
            checks += self._checked(str(path), argv, unittest_checks)
        return checks

    def _pytest(self, paths: Sequence[str], extra: Sequence[str]) -> list[Check]:
        report = self.root.parent / ".junit.xml"
        flags = ["-q", "--tb=short", "--continue-on-collection-errors", "--rootdir=.", f"--junitxml={report}"]
        done = self._start(["python3", "-m", "pytest", *flags, *(f"./{path}" for path in paths)], extra)
        if done.exit_code == _NO_TESTS_COLLECTED:
            return []
        return _with_overall("pytest", done, junit_checks(report))

    def _checked(self, name: str, argv: Sequence[str], read: Callable[[str, Finished], list[Check]]) -> list[Check]:
        done = self._start(argv)
        return _with_overall(name, done, read(name, done))

    def _start(self, argv: Sequence[str], extra: Sequence[str] = (), *, imports_root: bool = False) -> Finished:
        skills = [self.subject.installed, *self.subject.needed.values()]
        env = with_requirements(without_secrets(inherited_variables()), skills, extra) | {"PWD": str(self.root)}
        if imports_root:
            # As under `python3 -m pytest`, so that `from scripts import x` works.
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(self.root), env.get("PYTHONPATH")]))
        program = python_on(env) if argv[0] == "python3" else shutil.which(argv[0], path=env.get("PATH"))
        if not program:
            raise TrialFault("missing", f"the skill's tests need `{argv[0]}` on PATH")
        command = [program, *argv[1:]]
        if self.sandbox:
            readable = [Path(env["VIRTUAL_ENV"])] if "VIRTUAL_ENV" in env else []
            command = confine(command, writable=[self.root.parent], readable=readable, hidden=[self.subject.home])
        return run_process(command, cwd=self.root, env=env, timeout=self.deadline.left())


def _with_overall(name: str, done: Finished, checks: list[Check]) -> list[Check]:
    """A runner may fail without naming a test, and then this is the check that shows it."""
    passed = not (done.exit_code or done.timed_out)
    ending = f"timed out after {TIMEOUT_SECONDS} s" if done.timed_out else f"exited with code {done.exit_code}"
    explained = passed or any(item.passed is False for item in checks)
    output = "" if explained else "\n" + clip(redact(done.stdout + done.stderr).strip(), 3000)
    return [*checks, check(f"{name} passes", passed, f"It {ending}.{output}")]
