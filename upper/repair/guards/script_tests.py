"""The tests of the skill's own scripts may grow, and nothing else."""

import ast
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from upper.evaluate.script_test_files import script_tests_in
from upper.repair.guards.change import Change

_HOOKS = re.compile(r"conftest\.py|pytest\.ini|sitecustomize\.py")
_DISABLES = re.compile(r"\b(?:skip\w*|only|exit|xfail|todo|trap)\b|^(?:true|:)$", re.MULTILINE)
_SETUP = re.compile(r"(?:setup|teardown|pytest_|load_tests|assert|run$|fail)", re.IGNORECASE)
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def altered_tests(change: Change) -> list[str]:
    """The test files that the patch changes other than by adding tests, and new files that could switch tests off."""
    has_tests = any(not change.in_suite(path) for path in script_tests_in(change.old))
    hooks = [path for path in change.paths if has_tests and is_test_hook(path) and not change.in_suite(path)]
    edited = [path for path in change.test_paths if path in change.old and not _only_grows(change, path)]
    return sorted({*hooks, *edited})


def is_test_hook(path: str) -> bool:
    return bool(_HOOKS.fullmatch(PurePosixPath(path).name))


def _only_grows(change: Change, path: str) -> bool:
    old, new = change.old.text(path), change.new.text(path)
    if old is None or new is None or change.old[path].executable > change.new[path].executable:
        return False
    if path.endswith(".py"):
        try:
            return _body_only_grows(ast.parse(old).body, ast.parse(new).body)
        except SyntaxError:
            return False
    return new.startswith(old.rstrip()) and not _DISABLES.search(new[len(old.rstrip()) :])


def _body_only_grows(old: list[ast.stmt], new: list[ast.stmt]) -> bool:
    added = list(new)
    for statement in old:
        heir = next((other for other in added if _survives(statement, other)), None)
        if heir is None:
            return False
        added.remove(heir)
    taken = {name for statement in old for name in _bound(statement)}
    used = {node.id for statement in old for node in ast.walk(statement) if isinstance(node, ast.Name)}
    return all(_is_harmless(statement) and not (taken | used) & set(_bound(statement)) for statement in added)


def _survives(old: ast.stmt, new: ast.stmt) -> bool:
    if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
        heads = [[node.name, *map(ast.dump, [*node.bases, *node.decorator_list])] for node in (old, new)]
        return heads[0] == heads[1] and _body_only_grows(old.body, new.body)
    if isinstance(old, ast.ImportFrom) and isinstance(new, ast.ImportFrom):
        return old.module == new.module and set(map(ast.dump, old.names)) <= set(map(ast.dump, new.names))
    return ast.dump(old) == ast.dump(new)


def _is_harmless(statement: ast.stmt) -> bool:
    if isinstance(statement, _Definition):
        return not _SETUP.match(statement.name) and not any("autouse" in ast.dump(d) for d in statement.decorator_list)
    if isinstance(statement, ast.Assign):
        return all(isinstance(target, ast.Name) and target.id.isupper() for target in statement.targets)
    return isinstance(statement, ast.Import | ast.ImportFrom)


def _bound(statement: ast.stmt) -> Iterator[str]:
    if isinstance(statement, _Definition):
        yield statement.name
    elif isinstance(statement, ast.Import | ast.ImportFrom):
        yield from (alias.asname or alias.name for alias in statement.names)
    elif isinstance(statement, ast.Assign):
        yield from (target.id for target in statement.targets if isinstance(target, ast.Name))
