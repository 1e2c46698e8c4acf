"""Tell from its source whether a Python file holds tests."""

import ast
import re
from functools import lru_cache

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_GIVEN_BY_THE_RUNNER = {"self", "tmp_path", "tmpdir", "capsys", "capfd", "caplog", "monkeypatch", "request"}
_FRAMEWORK = re.compile(r"^\s*(?:import|from) +(?:pytest|unittest)\b", re.MULTILINE)


@lru_cache(maxsize=64)
def holds_python_tests(text: str) -> bool:
    """A script's own `test_significance(a, b)` is no test, since no runner could call it."""
    if _FRAMEWORK.search(text):
        return True
    try:
        module = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return "def test" in text
    statements = list(module.body)
    for statement in module.body:
        if isinstance(statement, ast.ClassDef) and (statement.bases or statement.name.startswith("Test")):
            statements += statement.body
    return any(_is_a_test(statement) for statement in statements if isinstance(statement, _Function))


def _is_a_test(function: _Function) -> bool:
    if not function.name.startswith("test"):
        return False
    if {argument.arg for argument in function.args.args} <= _GIVEN_BY_THE_RUNNER:
        return True
    # Its arguments may be fixtures from a conftest.py. A test then asserts, and returns nothing.
    returns = any(isinstance(statement, ast.Return) and statement.value for statement in function.body)
    return not returns and any(isinstance(node, ast.Assert) for node in ast.walk(function))
